; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | amdgpu-run - --group-size 2 u32:2 | FileCheck %s

; The assembly names a register that also takes an argument of the call, and must stay out of the call's loop.
; CHECK: arg0: 14 49

define internal i32 @twice(i32 %x) {
  %r = shl i32 %x, 1
  ret i32 %r
}

define internal i32 @square(i32 %x) {
  %r = mul i32 %x, %x
  ret i32 %r
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %id to i1
  %f = select i1 %odd, ptr @square, ptr @twice
  %seven = call i32 asm "v_mov_b32 $0, 7", "={v0}"()
  %r = call i32 %f(i32 %seven)
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %place
  ret void
}
