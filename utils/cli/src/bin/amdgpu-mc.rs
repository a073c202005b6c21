fn main() -> std::process::ExitCode {
    tool::main(isa::mc::run)
}
