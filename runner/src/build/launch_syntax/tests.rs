use super::*;

fn rewritten(source: &str) -> String {
    String::from_utf8(rewrite(source.as_bytes())).unwrap()
}

/// The call by name that the rewrite generated.
fn call(source: &str) -> String {
    let text = rewritten(source);
    let (_, call) = text.split_once("__rest) { ").expect(source);
    call.split_once("; },").unwrap().0.to_owned()
}

#[test]
fn finds_where_the_kernel_expression_starts() {
    for (before, kernel) in [
        ("x = 1;", "k"),
        ("{", "a::b::k"),
        ("if (x)", "::a::k"),
        ("else", "::k"),
        ("if (x)", "(k<1, 2>)"),
        ("else", "(*pointer)"),
        ("case 1:", "k<A<B<int>>>"),
        ("return", "k<(1 > 2)>"),
        (";", "S<T>::template k<T>"),
        (";", "this->table[i][j].kernel"),
        (";", "pick<int>(2)"),
    ] {
        let source = format!("{before} {kernel}<<<1, 2>>>(a);");
        assert_eq!(call(&source), format!("{kernel}(__rest...)"));
        assert!(rewritten(&source).starts_with(&format!("{before}  ::hip_host::launch(")));
    }
}

#[test]
fn nested_templates_in_the_shape_do_not_close_the_launch() {
    let text = rewritten("k<<<f<A<B<int>>>(x), n >> 1, size<V<int>>>>>(a), j<<<1, 1>>>();");
    assert!(text.contains("f<A<B<int>>>(x), n >> 1, size<V<int>>)(a), "));
    assert!(text.ends_with("1, 1)();"));
}

#[test]
fn null_pointer_constants_are_written_out_again() {
    assert_eq!(
        call("k<<<1, 1>>>(f<1, 0, 2>(0), __null, a < b, 0, c > d, e);"),
        "k(__argument0, __null, __argument2, 0, __rest...)"
    );
}

#[test]
fn leaves_everything_else_alone() {
    for source in [
        r#"puts("k<<<1, 1>>>(a) \" __global__ k<<<1, 1>>>(a)");"#,
        "auto s = R\"x(\n)\" k<<<1, 1>>>(a)\n)x\";",
        r#"char c = '"'; puts("k<<<1, 1>>>(a)");"#,
        "friend S &operator<<<T>(S &, A<B<C<T>>>(x));",
        "A<B<C<int>>>(x);",
        "#pragma note k<<<1, 1>>>(a)\n",
        "k<<<1, 1;",
        "<<<1, 1>>>(",
    ] {
        assert_eq!(rewritten(source), source);
    }
}

#[test]
fn a_digit_separator_opens_no_character_literal() {
    assert_eq!(call("n = 1'000; k<<<n, 1>>>('a');"), "k(__rest...)");
}

#[test]
fn the_users_text_keeps_its_file_and_line() {
    let source = "# 7 \"a \\\"b.cpp\" 2\n__global__ void one(int *p)\n{\n}\ntwo\n<<<three,\n\
                  # 11 \"a \\\"b.cpp\" 3 4\nfour>>>\n(five);\nR\"(\n)\"; six<<<1, 1>>>(seven);";
    let output = rewrite(source.as_bytes());
    let places = |text| -> Vec<_> {
        let names = ["one", "two", "three", "four", "five", "six", "seven"].map(str::as_bytes);
        tokenize(text)
            .into_iter()
            .filter(|token| names.contains(&token.text) && token.file != b"\"<kernel launch>\"")
            .map(|token| (token.text, token.file, token.line, token.in_system_header))
            .collect()
    };
    assert_eq!(places(source.as_bytes()).len(), 7);
    assert_eq!(places(&output), places(source.as_bytes()));
}

#[test]
fn only_definitions_of_plain_kernels_are_listed() {
    for (source, listed) in [
        ("extern \"C\" __global__ void k(int *p) { { } }", true),
        ("__global__ void __attribute__((cold)) k() {}", true),
        ("__global__ void k(int *p);", false),
        ("template <class T> __global__ void k(T) {}", false),
        ("struct S { static __global__ void k() {} };", false),
        ("__global__ void S::k() {}", false),
    ] {
        let text = rewritten(source);
        assert!(!text.contains("__global__"));
        assert_eq!(text.contains("::Pointer)k,"), listed, "{source}");
    }
}

#[test]
fn shared_memory_is_thread_local() {
    assert_eq!(rewritten("__shared__ int a[4];"), "thread_local int a[4];");
    assert_eq!(
        rewritten("extern __shared__ int a[][2];"),
        "static thread_local int (*const a)[2] = ::hip_host::DynamicShared();"
    );
}

#[test]
fn no_piece_of_a_program_makes_it_panic() {
    let source = "# 1 \"a\"\nextern __shared__ int s[]; __global__ void k(int) { R\"x(a)x\"; } \
                  a::template k<(b)>[1]<<<'\\'', f<1>(2)>>>(0, x<y>(), \"\\\\\");";
    for start in 0..source.len() {
        for end in start..=source.len() {
            rewrite(&source.as_bytes()[start..end]);
        }
    }
}
