//! Random ids, as real ones are: ascending ids would flatter every index.

use uuid::fmt::Hyphenated;

// No two are equal, so that a template can tell them apart.
pub const ACTIVITY: usize = 12;
pub const USER: usize = 16;
pub const ORDER: usize = 20;
pub const UUID: usize = Hyphenated::LENGTH;

/// Up to 32 hexadecimal digits.
pub fn random<const WIDTH: usize>() -> [u8; WIDTH] {
    let bits: u128 = rand::random();
    std::array::from_fn(|place| b"0123456789abcdef"[(bits >> (4 * place)) as usize & 15])
}

/// Starts with a letter, since a file reader rightly refuses an id that looks like `12e345`.
pub fn text<const WIDTH: usize>() -> String {
    let mut id = random::<WIDTH>();
    id[0] = b'x';
    String::from_utf8(id.to_vec()).unwrap()
}

pub fn many<const WIDTH: usize>(count: usize) -> Vec<String> {
    (0..count).map(|_| text::<WIDTH>()).collect()
}

pub fn any_of(ids: &[String]) -> &str {
    &ids[rand::random_range(..ids.len())]
}

pub fn uuid() -> [u8; UUID] {
    let mut text = [0; UUID];
    let uuid = uuid::Builder::from_random_bytes(rand::random()).into_uuid();
    uuid.hyphenated().encode_lower(&mut text);
    text
}
