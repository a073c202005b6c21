fn main() -> std::process::ExitCode {
    tool::main(test_tools::split_file)
}
