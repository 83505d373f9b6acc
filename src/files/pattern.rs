//! Random codes in the shape of a pattern such as `SPRING-####-####`.

use rand::CryptoRng;

use crate::domain::{Code, Problem};

/// Without 0, O, 1 and I, which people mistake for each other.
const ALPHABET: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
const SLOT: char = '#';
/// A pattern must have this many codes for each one made, or guessing would find them.
const SPARSENESS: u128 = 1000;

/// Text in which each `#` stands for a random letter or digit.
#[derive(Clone, Debug)]
pub struct Pattern(Code);

impl Pattern {
    /// Checks that `count` codes of this shape would be hard to guess.
    pub fn new(shape: Code, count: usize) -> Result<Self, Problem> {
        let slots = shape.as_str().matches(SLOT).count();
        let size =
            |slots| (0..slots).fold(1, |size: u128, _| size.saturating_mul(ALPHABET.len() as u128));
        let needed = (slots..slots + 16)
            .find(|&slots| size(slots) >= count as u128 * SPARSENESS)
            .unwrap_or(usize::MAX);
        if needed > slots {
            let rule = format!(
                "has only {} possible codes, too few for {count} that cannot be guessed. Each `#` is one of \
                 32 letters and digits: use at least {needed} of them",
                size(slots)
            );
            return Err(Problem::invalid("generate.pattern", rule));
        }
        Ok(Self(shape))
    }

    pub fn draw(&self, random: &mut impl CryptoRng) -> Code {
        let fill = |letter| match letter {
            // 32 divides 2³², so no letter is favoured.
            SLOT => char::from(ALPHABET[random.next_u32() as usize % ALPHABET.len()]),
            fixed => fixed,
        };
        Code::trusted(self.0.as_str().chars().map(fill).collect::<String>())
    }
}
