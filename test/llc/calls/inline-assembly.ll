; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco < %s | amdgpu-run - --group-size 3 i32:3 i32=50 | FileCheck %s
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco < %s | amdgpu-run - --group-size 3 i32:3 i32=50 | FileCheck %s

; Vector, scalar and constant operands, a tied one, an early clobber, and a clobber of the register that the id came in.
; CHECK: arg0: 57 60 63

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %bias = call i32 asm "s_or_b32 $0, $1, 0\0As_add_i32 $0, $0, $2", "=&s,s,n,~{scc}"(i32 %n, i32 7)
  call void asm sideeffect "v_mov_b32 v0, -1", "~{v0}"()
  %sum = call i32 asm "v_lshl_add_u32 $0, $2, 1, $0", "=v,0,v"(i32 %id, i32 %id)
  %r = add i32 %sum, %bias
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %place
  ret void
}
