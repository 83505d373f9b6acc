//! Files as people and spreadsheets save them, each with the right reading.

use std::{collections::BTreeSet, ops::ControlFlow};

use proptest::prelude::*;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};

use super::*;
use crate::domain::{Code, UserId};

/// Each row as `line=value`, or `line!reason`.
fn read_with(
    bytes: &[u8],
    layout: Layout,
    options: &Options,
    show: fn(&Row) -> Result<String, Problem>,
) -> Result<Vec<String>, Problem> {
    let mut rows = Vec::new();
    Table::open(bytes.to_vec().into(), layout, options)?.each_row(|line, row| {
        rows.push(match row.and_then(|row| show(&row)) {
            Ok(value) => format!("{line}={value}"),
            Err(problem) => format!("{line}!{}", problem.detail),
        });
        ControlFlow::Continue(())
    })?;
    Ok(rows)
}

fn user(row: &Row) -> Result<String, Problem> {
    row.required("user_id", Row::id::<UserId>).map(|id| id.to_string())
}

fn users(bytes: impl AsRef<[u8]>) -> Vec<String> {
    read_with(bytes.as_ref(), Layout::RECIPIENTS, &Options::default(), user).unwrap()
}

fn refusal(bytes: impl AsRef<[u8]>) -> String {
    read_with(bytes.as_ref(), Layout::RECIPIENTS, &Options::default(), user)
        .unwrap_err()
        .detail
        .into()
}

fn order_cell(separator: char, cell: &str, show: fn(&Row) -> Result<String, Problem>) -> String {
    let header =
        "order_id,user_id,status,amount,paid_at\no,u,paid,".replace(',', &separator.to_string());
    let file = format!("{header}\"{cell}\"{separator}\"{cell}\"");
    read_with(file.as_bytes(), Layout::ORDERS, &Options::default(), show).unwrap().remove(0)
}

#[test]
fn ordinary_variants_read_like_the_clean_file() {
    for file in [
        "user_id\n007\nann\n",
        "007\nann",
        "\u{feff}User ID\r\n\r\n  007 \r\n,\r\n\"ann\"\r\n",
        "userId\r007\rann\r",
        "Spring winners\n\nname;USER_ID;\nBond;007;\n\"Lee; Ann\";ann;\n",
        "sep=|\nuser_id|note\n007|x\nann|y\n",
        "note\t用户ID\n\"two\nlines\"\t007\n\tann\n",
        "name, user_id\nBond, \"007\"\nLee, ann\n",
        "user_id\n=\"007\"\nuser_id\nann\n",
        "007;\nann;\n",
        "user_id\n007;\n;\n,\nann\n",
    ] {
        let values: Vec<_> = users(file)
            .iter()
            .map(|row| row.trim_start_matches(char::is_numeric).to_owned())
            .collect();
        assert_eq!(values, ["=007", "=ann"], "{file:?}");
    }
    assert_eq!(users("auth0|17\nauth0|18\n"), ["1=auth0|17", "2=auth0|18"]);
}

#[test]
fn lines_are_numbered_as_an_editor_does() {
    for end in ["\n", "\r\n", "\r"] {
        let file = "\nuser_id,note\na,\"x\ny\"\n\n\nb\nc".replace('\n', end);
        assert_eq!(users(file), ["3=a", "7=b", "8=c"], "{end:?}");
    }
}

#[test]
fn another_encoding_is_read_when_named_or_marked() {
    let (gb18030, ..) = encoding_rs::GB18030.encode("user_id\n张三\n");
    assert!(refusal(&gb18030).starts_with("Line 2 is not UTF-8"));
    let options = Options { encoding: Some("GB18030".into()), ..Options::default() };
    assert_eq!(read_with(&gb18030, Layout::RECIPIENTS, &options, user).unwrap(), ["2=张三"]);
    let utf16: Vec<_> =
        "\u{feff}user_id\r\n张三".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(users(utf16), ["2=张三"]);
}

#[test]
fn a_doubtful_row_is_rejected_with_its_cause() {
    for (file, line, cause) in [
        ("user_id\n1.23457E+17", 2, "last digits are lost"),
        ("user_id;x\n1,23457E+17;", 2, "last digits are lost"),
        ("user_id\n1001.0", 2, "formatted that as a number"),
        ("user_id\n#N/A", 2, "spreadsheet's error"),
        ("user_id,name\n,Ann", 2, "is empty"),
        ("user_id\nLee, Ann", 2, "more cells"),
        ("user_id,n\nann,1\nTotal,1", 3, "totals"),
        ("会员号\n1001\n1002\n1003", 1, "looks like a heading"),
        ("Email\nann", 1, "looks like a heading"),
        ("Our winners\nann\nbob", 1, "looks like a heading"),
    ] {
        let rejected: Vec<_> = users(file).into_iter().filter(|row| row.contains('!')).collect();
        assert!(
            matches!(&rejected[..], [row] if row.starts_with(&format!("{line}!")) && row.contains(cause)),
            "{file:?}: {rejected:?}"
        );
    }
    assert_eq!(users("user_id\n1E5"), ["2=1E5"]);
}

#[test]
fn a_doubtful_file_is_refused_with_its_cause() {
    let late_quote = format!("user_id,note\n{}a,\"5 inch\nb,x\nc,\"6 inch\n", "u,\n".repeat(50));
    for (file, cause) in [
        ("", "is empty"),
        ("user_id\n", "no rows"),
        ("name,phone\nAnn,555\n", "no column `user_id`. Line 1 has `name`, `phone`"),
        ("1;Ann\n2;Bob\n", "no column `user_id`"),
        ("user_id,User ID\na,b\n", "more than one column"),
        ("u1\nu2\nuser_id\nu3\n", "Line 1 has `u1`, which could be a title or a value"),
        ("user_id\n\"ann\nbob\n", "Line 2 opens a quotation mark"),
        (&late_quote, "Line 52 opens a quotation mark"),
        ("{\"user_ids\": [1]}", "looks like JSON"),
        ("PK\u{3}\u{4}rest", "not a readable xlsx"),
        (&"x".repeat(2 << 20), "longer than 1 MiB"),
    ] {
        assert!(refusal(file).contains(cause), "{}", refusal(file));
    }
}

#[test]
fn a_mapping_names_the_files_own_headings() {
    let read = |columns: &str| {
        let options = Options { columns: Some(columns.into()), ..Options::default() };
        read_with(b"user_id,Member No\nwrong,right\n", Layout::RECIPIENTS, &options, user)
    };
    assert_eq!(read("user_id:member no").unwrap(), ["2=right"]);
    assert!(read("user_id:Customer").unwrap_err().detail.contains("no column `Customer`"));
    assert!(read("user:Member No").unwrap_err().detail.contains("for any of user_id"));
}

#[test]
fn amounts_are_read_only_when_they_have_one_meaning() {
    let amount = |separator, cell| {
        order_cell(separator, cell, |row| Ok(row.required("amount", Row::figure)?.to_string()))
    };
    for cell in ["1234.5", "1,234.50", "1234,5", "1.234,50", "1\u{a0}234,5", "1'234.50"] {
        assert_eq!(amount(';', cell), "2=1234.5", "{cell}");
    }
    assert_eq!(amount(',', "1,234,567"), "2=1234567");
    assert_eq!(amount(',', "1.234"), "2=1.234");
    for cell in ["1,234", "1.200", "12,34.5", "1.2.3", "$5", "1.2E+3", "NaN"] {
        assert!(amount(';', cell).starts_with("2!`amount` is"), "{cell}");
    }
}

#[test]
fn times_must_start_with_the_year() {
    let time =
        |cell| order_cell(',', cell, |row| Ok(row.required("paid_at", Row::moment)?.to_string()));
    assert_eq!(time("2027/3/1 9:05"), "2=2027-03-01T09:05:00");
    assert_eq!(time("2027年3月1日"), "2=2027-03-01");
    assert_eq!(time("2027-03-01 09:05:00 +0800"), "2=2027-03-01T01:05:00Z");
    for cell in ["01/02/2027", "27-03-01", "46447", "2027-03-01 9:05 PM", "2027-03-1 5"] {
        assert!(time(cell).starts_with("2!`paid_at` is"), "{cell}");
    }
}

#[test]
fn a_workbook_is_read_as_it_is_shown() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write(0, 0, "Winners").unwrap().write(2, 1, "User ID").unwrap();
    sheet.write(3, 1, "007").unwrap().write(4, 1, 13_800_138_000_i64).unwrap();
    sheet.write_with_format(5, 1, 42, &Format::new().set_num_format("00000")).unwrap();
    sheet.write(6, 1, 123_456_789_012_345_678.0).unwrap();
    let date = ExcelDateTime::from_ymd(2027, 3, 1).unwrap();
    sheet.write_with_format(7, 1, &date, &Format::new().set_num_format("d-mmm")).unwrap();
    book.add_worksheet();
    let rows = users(book.save_to_buffer().unwrap());
    assert_eq!(rows[..3], ["4=007", "5=13800138000", "6=00042"]);
    assert!(rows[3].starts_with("7!`user_id` is `1.23457E+17`"), "{rows:?}");
    assert!(
        rows[4].contains("`2027-03-01`, but the spreadsheet has turned that into a date"),
        "{rows:?}"
    );

    book.add_worksheet().set_name("April").unwrap().write(0, 0, "bob").unwrap();
    let bytes = book.save_to_buffer().unwrap();
    assert_eq!(refusal(&bytes), "`sheet` must say which to read of `Sheet1`, `April`.");
    let options = Options { sheet: Some("April".into()), ..Options::default() };
    assert_eq!(read_with(&bytes, Layout::RECIPIENTS, &options, user).unwrap(), ["1=bob"]);
}

#[test]
fn an_export_guards_what_a_spreadsheet_would_change() {
    let written = |plain, text: &str| Export { plain }.page([vec![Field::text(text)]]).unwrap();
    for text in
        ["=1+1", "@SUM(A1)", "-2", "007", "9007199254740993", "1E5", "3-4", "MAR1", "TRUE", "'a"]
    {
        assert_eq!(written(false, text), format!("'{text}\r\n"));
        assert_eq!(written(true, text), format!("{text}\r\n"));
    }
    for text in ["ann", "1001", "5-off", "张三", "o'neil"] {
        assert_eq!(written(false, text), format!("{text}\r\n"));
    }
    assert_eq!(written(false, "a;=1+1"), "a;'=1+1\r\n");
}

proptest! {
    #[test]
    fn an_export_reads_back(id in r#"[01Eea=+'",;|.#张-]( ?[01Eea=+'",;|.#张-]){0,6}"#) {
        let export = Export { plain: false };
        let page = export.page([vec![Field::value(1), Field::text(&id)]]).unwrap();
        prop_assert_eq!(users([export.header("n,user_id"), page].concat()), [format!("2={id}")]);
    }

    #[test]
    fn any_bytes_are_read_or_refused(file in r#"(user_id|[a1,;"'\t\r\n é\u{feff}]){0,30}"#) {
        let outcome = read_with(file.as_bytes(), Layout::RECIPIENTS, &Options::default(), user);
        prop_assert!(outcome.map_or_else(|problem| problem.status == 422, |rows| !rows.is_empty()));
    }
}

#[test]
fn codes_follow_the_pattern_and_use_no_look_alikes() {
    let pattern = Pattern::new(Code::trusted("I0-####"), 1000).unwrap();
    let codes: Vec<_> = (0..1000).map(|_| pattern.draw(&mut rand::rng()).to_string()).collect();
    assert!(codes.iter().all(|code| code.len() == 7 && code.starts_with("I0-")));
    let used: BTreeSet<_> = codes.iter().flat_map(|code| code[3..].chars()).collect();
    assert_eq!(String::from_iter(used), "23456789ABCDEFGHJKLMNPQRSTUVWXYZ");
}

#[test]
fn a_pattern_that_is_too_small_is_refused_with_the_reason() {
    let detail = Pattern::new(Code::trusted("A#"), 100).unwrap_err().detail;
    assert!(detail.contains("only 32 possible codes") && detail.contains("at least 4"), "{detail}");
}
