//! Checks standard input against a check file many times over, as a test suite in Rust would: `repeat TIMES CHECKS`.
//! `cargo xtask bench filecheck` times the library with it.

use std::io::Read;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<_> = std::env::args().collect();
    let [_, times, check_file] = &args[..] else { return Err("usage: repeat TIMES CHECKS".into()) };
    let (checks, mut input) = (std::fs::read(check_file)?, Vec::new());
    std::io::stdin().read_to_end(&mut input)?;
    Ok((0..times.parse::<u32>()?).try_for_each(|_| filecheck::check(&checks, &input))?)
}
