fn main() -> std::process::ExitCode {
    wavetest::command_line()
}
