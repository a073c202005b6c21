fn main() -> std::process::ExitCode {
    tool::main(test_tools::not)
}
