fn main() -> std::process::ExitCode {
    tool::main(emulator::run)
}
