fn main() -> std::process::ExitCode {
    tool::main(lit_runner::run)
}
