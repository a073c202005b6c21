fn main() -> std::process::ExitCode {
    tool::main(update_checks::run)
}
