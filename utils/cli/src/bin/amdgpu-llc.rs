fn main() -> std::process::ExitCode {
    tool::main(compiler::llc::run)
}
