//! The emulator on a product of matrices. LLVM has no such tool, so there is no reference.

use std::process::Command;

use anyhow::{Result, ensure};

use super::{Bench, Call};

/// Each work-group makes a row of 64 sums of 256 products.
const PRODUCT: &str = "
define amdgpu_kernel void @product(ptr addrspace(1) %out, ptr addrspace(1) %left, ptr addrspace(1) %right) {
entry:
  %row = call i32 @llvm.amdgcn.workgroup.id.x()
  %column = call i32 @llvm.amdgcn.workitem.id.x()
  br label %term
term:
  %k = phi i32 [ 0, %entry ], [ %next, %term ]
  %partial = phi float [ 0.0, %entry ], [ %sum, %term ]
  %a.at = getelementptr [256 x float], ptr addrspace(1) %left, i32 %row, i32 %k
  %b.at = getelementptr [64 x float], ptr addrspace(1) %right, i32 %k, i32 %column
  %a = load float, ptr addrspace(1) %a.at
  %b = load float, ptr addrspace(1) %b.at
  %sum = call float @llvm.fma.f32(float %a, float %b, float %partial)
  %next = add i32 %k, 1
  %more = icmp ult i32 %next, 256
  br i1 %more, label %term, label %done
done:
  %to = getelementptr [64 x float], ptr addrspace(1) %out, i32 %row, i32 %column
  store float %sum, ptr addrspace(1) %to
  ret void
}
";

pub fn run(bench: &Bench) -> Result<()> {
    let source = bench.write("product.ll", PRODUCT)?;
    for cpu in ["gfx942", "gfx1200"] {
        let mut compile = Command::new(bench.ours.join("amdgpu-llc"));
        ensure!(compile.args(["-filetype=hsaco", "-mcpu", cpu]).arg(&source).status()?.success(), "{compile:?} failed");
        for rows in [1, 64, 640] {
            let call = Call::new("amdgpu-run", launch(rows).split(' '));
            bench.race(&format!("amdgpu-run: {rows} x 256 x 64 product, {cpu}"), 3, &call, None)?;
        }
    }
    let Some(caller) = bench.example("wavelit-emulator", "launches")? else { return Ok(()) };
    let call = Call::new(&caller, format!("100 {}", launch(1)).split(' '));
    bench.race("amdgpu-run: library, 100 launches of 1 row", 3, &call, None).map(drop)
}

fn launch(rows: usize) -> String {
    format!("product.hsaco --groups {rows} --group-size 64 f32:{} f32:{}=-1..1 f32:16384=-1..1", rows * 64, rows * 256)
}
