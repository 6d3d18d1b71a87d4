fn main() -> std::process::ExitCode {
    wavetest::harness()
}
