use super::rewrite;
use super::tokens::tokenize;

fn rewritten(source: &str) -> String {
    String::from_utf8(rewrite(source.as_bytes())).unwrap()
}

/// The call of the twin that the rewrite generated, after a declaration of the kernel `k`.
fn twin_call(source: &str) -> Option<String> {
    let text = rewritten(&format!("__global__ void k(); {source}"));
    let (_, call) = text.split_once("__none) -> decltype(")?;
    Some(call.split_once(") { return {};").unwrap().0.replace(' ', ""))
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
        assert_eq!(rewritten(&source), format!("{before}  ::hip_host::launch({kernel},  1, 2)(a);"));
    }
}

#[test]
fn nested_templates_in_the_shape_do_not_close_the_launch() {
    let text = rewritten("k<<<f<A<B<int>>>(x), n >> 1, size<V<int>>>>>(a), j<<<1, 1>>>();");
    assert!(text.contains("f<A<B<int>>>(x), n >> 1, size<V<int>>)(a), "));
    assert!(text.ends_with("1, 1)();"));
}

#[test]
fn the_twin_gets_the_arguments_as_written_but_for_lambdas() {
    assert_eq!(
        twin_call("k<<<1, 1>>>(f<1, 0>(0), [] { return 1, 2; }, {1, 2});").unwrap(),
        "(__hip_twin_k)(f<1,0>(0),static_cast<decltype(__argument1)>(__argument1),{1,2},__none...)"
    );
}

#[test]
fn only_a_kernels_name_has_a_twin() {
    for (kernel, twin) in [
        ("::a::k", Some("::a::__hip_twin_k")),
        ("((k<1, A<int>>))", Some("__hip_twin_k<1,A<int>>")),
        ("S<T *>::template k<T>", Some("S<T*>::template__hip_twin_k<T>")),
        ("other", None),
        ("table.k", None),
        ("table->k", None),
        ("(*k)", None),
        ("(a ? j : k)", None),
        ("k[0]", None),
        ("()", None),
    ] {
        assert_eq!(twin_call(&format!("{kernel}<<<1, 1>>>(a);")), twin.map(|twin| format!("({twin})(a,__none...)")));
    }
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
    assert!(twin_call("n = 1'000; k<<<n, 1>>>('a');").is_some());
}

#[test]
fn the_users_text_keeps_its_file_and_line() {
    let source = "# 7 \"a \\\"b.cpp\" 2\n__global__ void one(int *p)\n{\n}\n__global__ void k(); k<<<1,\n1>>>(\n[] {\n\
                  eight; },\n0); k\n<<<\nnine,\n1>>>(); two\n<<<three,\n\
                  # 11 \"a \\\"b.cpp\" 3 4\nfour>>>\n(five);\nR\"(\n)\"; six<<<1, 1>>>(seven);";
    let output = rewrite(source.as_bytes());
    let places = |text| -> Vec<_> {
        let names = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"].map(str::as_bytes);
        tokenize(text)
            .into_iter()
            .filter(|token| names.contains(&token.text) && token.file != b"\"<kernel launch>\"")
            .map(|token| (token.text, token.file, token.line, token.in_system_header))
            .collect()
    };
    assert_eq!(places(source.as_bytes()).len(), 9);
    assert_eq!(places(&output), places(source.as_bytes()));
}

#[test]
fn only_definitions_of_plain_kernels_are_listed() {
    for (source, listed) in [
        ("extern \"C\" __global__ void k(int *p) { { } }", true),
        ("__global__ void __attribute__((cold)) k() {}", true),
        ("namespace a::b { extern \"C\" { static __global__ void k() {} } }", true),
        ("__global__ void k(int *p);", false),
        ("__global__ void k(int n = 1) {}", false),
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
fn launch_bounds_are_listed_or_else_checked_by_the_kernel() {
    let bounds = "::hip_host::launch_bounds(2 * N, 1)";
    for (source, is_listed) in [
        ("__global__ void __launch_bounds__(2 * N, 1) k() {}", true),
        ("__launch_bounds__(2 * N, 1) __global__ void k(); __global__ void k() {}", true),
        ("template <int N> __global__ void __launch_bounds__(2 * N, 1) k() {}", false),
        ("__global__ void k(int) {} __global__ void __launch_bounds__(2 * N, 1) k() {}", false),
    ] {
        let text = rewritten(source);
        assert!(!text.contains("__launch_bounds__"));
        assert_eq!(text.contains(&format!("check_launch_bounds({bounds})")), !is_listed, "{source}");
        assert!(!is_listed || text.contains(&format!("::bind, {bounds}}}")), "{source}");
    }
}

#[test]
fn shared_memory_is_thread_local() {
    assert!(rewritten("__shared__ int a[4];").starts_with("thread_local int a[4]; static_assert(sizeof a <="));
    assert_eq!(
        rewritten("extern __shared__ int a[][2];"),
        "static thread_local int (*const a)  [2] = ::hip_host::DynamicShared();"
    );
}

#[test]
fn a_functions_shared_variables_must_fit_together() {
    for (source, last_sum) in [
        ("void f() { __shared__ int a, b; if (x) { __shared__ int c; } }", "sizeof a + sizeof b + sizeof c"),
        ("void f() { { __shared__ int a; } __shared__ int b; }", "sizeof b"),
        ("void f() { __shared__ int a; { __shared__ int a; } }", "sizeof a"),
        ("void f() { __shared__ int a; if (x) __shared__ int b; for (__shared__ int c;;) {} }", "sizeof a"),
        ("void f() { __shared__ int a; } void g() { __shared__ int b; }", "sizeof b"),
        ("namespace n { __shared__ int a; void g() { __shared__ int b; } }", "sizeof b"),
    ] {
        let text = rewritten(source);
        let (_, check) = text.rsplit_once("static_assert(").unwrap();
        assert_eq!(check.split_once(" <=").unwrap().0, last_sum, "{source}");
    }
}

#[test]
fn device_variables_are_listed_by_name_or_as_unknown() {
    for (source, listed) in [
        ("__device__ int a, *b = f<1, 2>(3, 4), c[2] = {1, 2};", "a b c"),
        ("static __device__ __device__ const A<B, 2>::C a{1, 2};", "a"),
        ("namespace n { __device__ int (*a)(int, int) = f; __device__ S b(1); }", "a b"),
        ("__device__ struct S { int x; } a __attribute__((aligned(8)));", "a"),
        ("extern __device__ int a; __device__ int f(int), g(); __device__ bool operator<(S, S);", ""),
        ("auto f = [] __device__ (int a) { return a; }; auto g = [](int a) __device__ -> int { return a; };", ""),
        ("template <class T> __device__ T a;", "nullptr"),
        ("struct S { __device__ static int a; }; __device__ int S::a = 1;", "nullptr"),
        ("void f() { static __device__ int a; }", "nullptr"),
    ] {
        let text = rewritten(source);
        let entries = text.split("aligned(8))) = {").skip(1).map(|rest| rest.split([',', ')']).next().unwrap());
        let names: Vec<_> = entries.map(|address| address.trim_start_matches("__builtin_addressof(")).collect();
        assert_eq!(names.join(" "), listed, "{source}");
    }
}

/// The rewritten source without spaces, where `T` counts an iteration and `E` one of an endless loop.
fn loops(source: &str) -> String {
    let header = "constexpr bool hip_host_is_optimised = false;";
    let count =
        |name| format!("(__builtin_is_constant_evaluated() || --::hip_host::iterations_left || ::hip_host::{name}())");
    let text = rewritten(&format!("{header}{source}"))[header.len()..].replace("(void)", "");
    text.replace(&count("give_way"), "T").replace(&count("give_way_in_endless_loop"), "E").replace(' ', "")
}

#[test]
fn each_loop_of_device_code_counts_its_iterations() {
    for (body, counted) in [
        ("while (a);", "while(a){T;;}"),
        ("for (;;) for (x : y) if (a) b; else c; d;", "for(;;){E;for(x:y){T;if(a)b;elsec;}}d;"),
        ("if (a) while (1) { break; } else b;", "if(a)while(1){T;{break;}}elseb;"),
        ("do do a; while (b); while (c, d);", "dodoa;while((bool)(b)&&T);while((bool)(c,d)&&T);"),
        ("do { a; } while (0);", "do{a;}while(0);"),
        ("while (a) l: try {} catch (...) {} b;", "while(a){T;l:try{}catch(...){}}b;"),
        ("a: goto b; b: while (c) goto a;", "a:gotob;b:while(c){T;{T;gotoa;}}"),
    ] {
        assert_eq!(loops(&format!("__device__ void f() {{ {body} }}")), format!("voidf(){{{counted}}}"));
    }
    assert_eq!(loops("__device__ S::S() : a{1}, b(2) { while (c); }"), "S::S():a{1},b(2){while(c){T;;}}");
    assert_eq!(loops("void f() { while (a) g([&] { while (b); }); }"), "voidf(){while(a)g([&]{while(b){T;;}});}");
}

#[test]
fn iterations_are_reported_only_where_lanes_may_meet() {
    for (source, is_reported) in [
        ("__device__ void f() { while (a) __shfl_up(1, 1); }", true),
        ("__device__ void g(); __device__ void f() { while (a) g(); }", true),
        ("__device__ void g(); __device__ void f() { while (a) g(); } __device__ void g() {}", false),
        ("\n# 1 \"bitset\" 3\nint __all;\n# 1 \"a\"\n__device__ void f() { while (a); }", false),
        (
            "\n# 1 \"/c/host/include/hip/host_wave.h\" 3\nint __shfl();\n# 1 \"a\"\n__device__ void f() { while (a); }",
            false,
        ),
    ] {
        assert_eq!(loops(source).contains("next_iteration"), is_reported, "{source}");
    }
}

#[test]
fn the_rewrite_knows_each_wave_function() {
    let header = crate::target::support::text("host/include/hip/host_wave.h");
    let declared = regex::Regex::new(r"(?m)^ *[a-zT][\w ]*? (__\w+)\(").unwrap();
    let names: Vec<_> = declared.captures_iter(header).map(|found| found[1].to_string()).collect();
    assert!(names.len() > 30);
    for name in names.iter().filter(|name| *name != "__attribute__") {
        assert!(loops(&format!("__device__ void f() {{ while (a) {name}(); }}")).contains("next_iteration"), "{name}");
    }
}

#[test]
fn noinline_is_a_keyword_outside_attributes() {
    assert_eq!(
        rewritten("__noinline__ int f() __attribute__((__noinline__, cold));"),
        "__attribute__((noinline)) int f() __attribute__((__noinline__, cold));"
    );
}

#[test]
fn no_piece_of_a_program_makes_it_panic() {
    let source = "# 1 \"a\"\nhip_host_is_optimised; extern __shared__ int s[]; __device__ int (*p)(), q; \
                  __global__ __launch_bounds__(1) k(int) { R\"x(a)x\"; l: for (;;) do goto l; while (__any([] {})); } \
                  a::template k<(b)>[1]<<<'\\'', f<1>(2)>>>(0, x<y>(), \"\\\\\");";
    for start in 0..source.len() {
        for end in start..=source.len() {
            rewrite(&source.as_bytes()[start..end]);
        }
    }
}
