#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

tool::lean_main!(compiler::llc::run);
