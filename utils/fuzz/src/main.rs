fn main() -> std::process::ExitCode {
    fuzz::main(fuzz::TARGETS)
}
