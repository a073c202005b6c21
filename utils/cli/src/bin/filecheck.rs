fn main() -> std::process::ExitCode {
    tool::main(filecheck::run)
}
