//! A sound expression has the value that plain minijinja gives it.

use super::{Environment, Expr, Value, eval, vars};
use crate::test_support::seeded;
use proptest::prelude::*;
use proptest::sample::select;

fn plain(text: &str) -> Result<Value, minijinja::Error> {
    Environment::new().compile_expression(text)?.eval(Value::from_pairs(vars()))
}

/// In each form, `N`, `S`, `L` and `B` stand for a number, a string, a list of numbers and a boolean.
/// The first four forms of each type have no such letter.
#[rustfmt::skip]
fn forms(letter: char) -> Option<&'static [&'static str]> {
    Some(match letter {
        'N' => &[
            "k", "2", "0x1f", "rows.1.size", "0b11", "1_0", "0o7", "numbers[-1]", "rows[0]['size']", "(N)", "-(N)",
            "N + N", "N - N", "N * N", "N // 2", "N % 3", "2 ** 2 ** 2", "-k ** 2", "-k | abs", "(1.5e1 / 2) | int",
            "(S) | length", "(L) | sum(start=N)", "((L) + [0]) | max", "(N if B else N)", "(N if B else N if B else N)",
            "(N or N)", "(N and N)", "{'a': N, 'b': S,}.a", "dict(a=N, **{'b': 1}).a", "(N, S)[0]",
            "nosuch | default(N)", "rows | sum(attribute='size')",
        ],
        'S' => &[
            "word", "'x'", r#""\tq\u00e9\x71\"\d""#, "'y' \"z\"", "(S ~ N)", "(S ~ N * 2 ~ S)", "S + S", "(S)[1:]",
            "(S)[::-1]", "(S) | upper", "(S) | replace('x', S)", "('v' ~ (L) | join(d='-'))", "(S if B else S)",
            "'v%s%s' | format(*[N, S])", "('v' ~ (S if B))", "('v' ~ (N, S) ~ [B] ~ {'a': none})",
            "rows | sort(attribute='name') | join(',', attribute='name')", "(rows | groupby('name') | first).grouper",
        ],
        'L' => &[
            "numbers", "[]", "[1, 2,]", "range(1, 9, 3) | list", "[N, N]", "(L + L) | list", "(L * 2) | list",
            "(L)[N:] | list", "(L)[:N:2] | list", "(L) | sort(reverse=B)", "(L) | unique", "(L) | reverse | list",
            "(L) | select('odd')", "(L) | reject('lt', N)", "(L) | select", "(L) | map('abs')", "(N,) | list",
            "(L) | select('in', L)", "(L) | chain(L) | list", "(L) | zip(L) | map('last')", "(L) | batch(2) | map('sum')",
            "rows | selectattr('size', '>=', N) | map(attribute='size')", "{'a': N} | items | map(attribute=1)",
        ],
        'B' => &[
            "true", "False", "k is odd", "nosuch is undefined", "not B", "B and B", "B or B", "(B)", "N < N",
            "N <= N != N", "N > N >= N", "S == S", "S < S", "L == L", "L >= L", "N in L", "N not in L", "S in S",
            "S in {'x': 1}", "not N in L", "(N) is not divisibleby 3", "(N) is gt(N)", "(N) is eq -1",
            "(N) is in [1, 2]", "(S) is startingwith 'w'", "{'a': N, 'b': 1} == {'b': 1, 'a': N}", "(N, S) < (N, S)",
        ],
        _ => return None,
    })
}

/// Takes one choice for each letter, and the simplest forms once the choices have run out.
fn expand(form: &str, choices: &mut impl Iterator<Item = usize>, depth: usize) -> String {
    let mut text = String::new();
    for character in form.chars() {
        match forms(character) {
            Some(forms) => {
                let forms = if depth == 0 { &forms[..4] } else { forms };
                let form = forms[choices.next().unwrap_or(0) % forms.len()];
                text += &expand(form, choices, depth.saturating_sub(1));
            }
            None => text.push(character),
        }
    }
    text
}

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "k", "k", "1", "2", "2.", "1e1", "'a'", "numbers", "true", "+", "-", "*", "**", "//", "%", "~", "<", "==", "in", "not",
    "and", "or", "if", "else", "is odd", "is not eq", "|abs", "(", ")", "[", "]", "{", "}", ",", ":", ".0",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, ..seeded() })]

    #[test]
    fn sound_expressions(form in select(&["N", "S", "L", "B"][..]), choices in prop::collection::vec(0..1000_usize, 60)) {
        let text = expand(form, &mut choices.into_iter(), 3);
        let expected = plain(&text).map(|value| format!("{value:?}")).ok();
        let actual = eval(&text).map(|value| format!("{value:?}"));
        prop_assert_eq!(actual.as_ref().ok(), expected.as_ref(), "{}: {:?}", text, actual);
    }

    /// Most of these make no sense. Where minijinja has a value, ours is the same or a strictness error.
    #[test]
    fn any_run_of_tokens(tokens in prop::collection::vec(select(TOKENS), 1..7)) {
        let text = tokens.join(" ");
        // minijinja takes an `if` after a test for the test's argument, so `1 is odd if k else 2` fails there.
        prop_assume!(!text.contains("odd if") && !text.contains("eq if"));
        if let Ok(expected) = plain(&text) {
            let expr = Expr::parse(&text);
            // Only a call can parse there and not here: it is to a function that does not exist.
            prop_assert!(expr.is_ok() || text.contains('('), "{}: {:?}", text, expr);
            if let Ok(actual) = eval(&text) && !expected.is_tuple() {
                prop_assert_eq!(actual, expected, "{}", text);
            }
        }
    }
}
