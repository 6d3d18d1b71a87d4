//! The options that choose a target, and replace parts of it.

use clap::builder::{FalseyValueParser, NonEmptyStringValueParser, StringValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, Command};
use std::ffi::OsStr;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Overrides {
    /// The target [default: rocm if usable, else cuda; host only where no GPU debugger is installed]
    #[arg(long, value_name = "NAME", env = "WAVETEST_TARGET")]
    pub target: Option<String>,
    /// Use this debugger
    #[arg(long, value_name = "PATH", env = "WAVETEST_DEBUGGER")]
    pub debugger: Option<String>,
    /// Give the debugger this argument too; may be repeated
    #[arg(long, value_name = "ARG", env = "WAVETEST_DEBUGGER_ARG", allow_hyphen_values = true, value_parser = RepeatedParser)]
    pub debugger_arg: Vec<Repeated>,
    /// Start the debugger through this command, as in 'valgrind -q'
    #[arg(long, value_name = "COMMAND", env = "WAVETEST_WRAPPER", value_parser = command_line)]
    pub wrapper: Option<CommandLine>,
    /// Run each whole attempt at a test inside this command, such as an emulator's session
    #[arg(long, value_name = "COMMAND", env = "WAVETEST_TEST_WRAPPER", value_parser = command_line)]
    pub test_wrapper: Option<CommandLine>,
    /// Use this compiler for HIP; on host, for C and C++ too
    #[arg(long, value_name = "PATH", env = "WAVETEST_COMPILER")]
    pub compiler: Option<String>,
    /// Use this compiler for C and assembly
    #[arg(long, value_name = "PATH", env = "WAVETEST_CC", value_parser = NonEmptyStringValueParser::new())]
    pub cc: Option<String>,
    /// Use this compiler for C++; on host, for HIP too
    #[arg(long, value_name = "PATH", env = "WAVETEST_CXX", value_parser = NonEmptyStringValueParser::new())]
    pub cxx: Option<String>,
    /// Give every build this flag, as in -O2; may be repeated
    #[arg(long, value_name = "FLAG", env = "WAVETEST_FLAG", allow_hyphen_values = true, value_parser = RepeatedParser)]
    pub flag: Vec<Repeated>,
    /// Build for these architectures, as in gfx90a,gfx942
    #[arg(long, value_name = "LIST", value_delimiter = ',', env = "WAVETEST_ARCH")]
    pub arch: Vec<String>,
    /// The device pool, as in 0,1 [default: every visible device]
    #[arg(long, value_name = "LIST", value_delimiter = ',', env = "WAVETEST_DEVICES", value_parser = NonEmptyStringValueParser::new())]
    pub devices: Vec<String>,
    /// Run a test on each device at once, even where the driver may allow one debugger on the whole machine
    #[arg(long, env = "WAVETEST_INDEPENDENT_DEVICES", value_parser = FalseyValueParser::new())]
    pub independent_devices: bool,
}

impl Overrides {
    pub fn debugger_args(&self) -> Vec<String> {
        Repeated::words(&self.debugger_arg)
    }

    pub fn flags(&self) -> Vec<String> {
        Repeated::words(&self.flag).into_iter().filter(|flag| !flag.is_empty()).collect()
    }
}

/// A program and its arguments. An empty one turns the target's own off.
#[derive(Debug, Clone)]
pub struct CommandLine(pub Vec<String>);

fn command_line(text: &str) -> Result<CommandLine, &'static str> {
    shlex::split(text).map(CommandLine).ok_or("a quote is not closed, or a backslash comes last")
}

/// The value of an option that may be repeated: one word on the command line. A variable can be
/// set only once, so its value is split into words as a shell would.
#[derive(Debug, Clone)]
pub struct Repeated(Vec<String>);

impl Repeated {
    pub fn words<'a>(values: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        values.into_iter().flat_map(|value| value.0.clone()).collect()
    }
}

#[derive(Clone)]
pub struct RepeatedParser;

impl TypedValueParser for RepeatedParser {
    type Value = Repeated;

    fn parse_ref(&self, command: &Command, option: Option<&Arg>, value: &OsStr) -> Result<Repeated, clap::Error> {
        StringValueParser::new().parse_ref(command, option, value).map(|word| Repeated(vec![word]))
    }

    fn parse_ref_(
        &self,
        command: &Command,
        option: Option<&Arg>,
        value: &OsStr,
        source: ValueSource,
    ) -> Result<Repeated, clap::Error> {
        if source != ValueSource::EnvVariable {
            return self.parse_ref(command, option, value);
        }
        command_line.parse_ref(command, option, value).map(|CommandLine(words)| Repeated(words))
    }
}
