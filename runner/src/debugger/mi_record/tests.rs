use super::*;
use crate::test_support::seeded;
use proptest::prelude::*;
use serde_json::json;

fn fields(line: &str) -> serde_json::Value {
    serde_json::to_value(parse(line).unwrap().fields).unwrap()
}

#[test]
fn reads_what_gdb_prints_beside_its_grammar() {
    for (line, expected) in [
        ("12^done\n", json!({})),
        (r#"^done,stack=[frame={level="0"},frame={level="1"}]"#, json!({"stack": [{"level": "0"}, {"level": "1"}]})),
        (r#"^done,script={"bt","c"},empty={},none=[]"#, json!({"script": ["bt", "c"], "empty": {}, "none": []})),
        (r#"^done,bkpt={number="1"},{number="1.1"}"#, json!({"bkpt": [{"number": "1"}, {"number": "1.1"}]})),
        (r#"^done,thread-ids={thread-id="1"}"#, json!({"thread-ids": {"thread-id": ["1"]}})),
        (r#"*stopped,reason="a",x="1",reason="b""#, json!({"reason": ["a", "b"], "x": "1"})),
        ("=traceframe-changed,end", json!({"end": ""})),
        (r#"+download,{section=".text"}"#, json!({"section": ".text"})),
        (r#"=x,v="\303\251\t\"\\\e\a""#, json!({"v": "é\t\"\\\x1b\x07"})),
    ] {
        assert_eq!(fields(line), expected, "{line}");
    }
}

#[test]
fn says_where_a_record_is_malformed() {
    for (line, said) in [
        (r#"^done,bkpt={number="1""#, "`,` or `}` at column 23"),
        (r#"^done,a="1"b="2""#, "`,` at column 12"),
        (r#"^done,a="1\""#, "a closing quote"),
        (r#"^done,a=1"#, "a value at column 9"),
        (r#"^done,a="1","2""#, "a name at column 13"),
        (r#"^done,a=["1",]"#, "a value"),
        ("^done,", "a value"),
        (&format!("^done,a={}", "[".repeat(100_000)), "less deep nesting"),
    ] {
        let error = parse(line).unwrap_err().to_string();
        assert!(error.contains(said), "{line:.40}: {error}");
    }
}

/// A value, and how GDB would print it.
fn printed_value() -> impl Strategy<Value = (serde_json::Value, String)> {
    let text = r#"[a-z0-9 ,={}\[\]"\\\n\t\x01é]{0,8}"#.prop_map(|text: String| {
        let escape = |byte: u8| match byte {
            b'"' | b'\\' => format!("\\{}", byte as char),
            b'\n' => r"\n".to_string(),
            b' '..=b'~' => (byte as char).to_string(),
            _ => format!("\\{byte:03o}"),
        };
        (json!(text), format!("\"{}\"", text.bytes().map(escape).collect::<String>()))
    });
    text.prop_recursive(4, 32, 4, |inner| {
        let list = (prop::collection::vec(inner.clone(), 0..4), prop::sample::select(&["", "item="][..])).prop_map(
            |(items, name)| {
                let printed: Vec<_> = items.iter().map(|(_, text)| format!("{name}{text}")).collect();
                (items.into_iter().map(|(value, _)| value).collect(), format!("[{}]", printed.join(",")))
            },
        );
        let tuple = prop::collection::btree_map("[a-c_-]{1,3}", inner, 0..4).prop_map(|entries| {
            let printed: Vec<_> = entries.iter().map(|(name, (_, text))| format!("{name}={text}")).collect();
            (
                entries.into_iter().map(|(name, (value, _))| (name, value)).collect(),
                format!("{{{}}}", printed.join(",")),
            )
        });
        prop_oneof![list, tuple]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn reads_back_any_value_and_refuses_any_part_of_one((value, text) in printed_value()) {
        prop_assert_eq!(fields(&format!("*stopped,x={text}")), json!({"x": value}));
        for end in 0..text.len() {
            let cut = format!("*stopped,x={}", &text[..end]);
            prop_assert!(parse(&cut).is_err(), "{}", cut);
        }
    }

    #[test]
    fn never_panics(line in r#"[\^*]a(,|[a=é"\\{}\[\]]){0,16}"#) {
        if let Err(error) = parse(&line) {
            prop_assert!(error.column <= line.chars().count() + 1);
        }
    }
}

/// `MI_LOGS=DIR cargo test --lib reads_every_record -- --ignored --nocapture`, where DIR has the
/// results of a run of `gdb.mi`.
#[test]
#[ignore = "needs the logs of GDB's MI tests"]
fn reads_every_record_in_dejagnus_logs() {
    let folder = std::env::var("MI_LOGS").expect("MI_LOGS names a folder");
    let (mut count, mut errors) = (0, Vec::new());
    for log in crate::files::files_below(folder.as_ref()).filter(|path| path.ends_with("gdb.log")) {
        let text = String::from_utf8_lossy(&std::fs::read(log).unwrap()).into_owned();
        // The debugger's lines came through a terminal and end in CRLF. DejaGnu's own do not.
        for line in text.split('\n').filter_map(|line| line.strip_suffix('\r')) {
            let line = line.trim_start_matches(|c: char| c.is_ascii_digit());
            // DejaGnu also logs the patterns that it waits for, with the CRLFs in them.
            let is_pattern = line.contains(r"=\[") || line.contains(",.*}");
            if mi::is_record(line) && line.starts_with(['^', '*', '+', '=']) && !is_pattern {
                count += 1;
                errors.extend(parse(line).err());
            }
        }
    }
    println!("{count} records");
    assert!(count > 0 && errors.is_empty(), "{errors:#?}");
}
