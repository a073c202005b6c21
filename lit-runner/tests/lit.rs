//! The harness as a Rust project uses it.

fn main() -> std::process::ExitCode {
    lit_runner::harness::main("tests/lit")
}
