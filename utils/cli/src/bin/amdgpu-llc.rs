#![cfg_attr(all(target_os = "linux", target_env = "gnu"), no_main)]

#[global_allocator]
static HEAP: tool::Pools = tool::Pools;

tool::lean_main!(compiler::llc::run);
