; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | amdgpu-run - --group-size 5 --print 0 \
; RUN:   x16:5=0x3fc0,0x3fc0,0x3fc0,0x7f7f,0x7f80 x16:5=0x3f81,0x3f81,0x3f83,0x7f7f,0x3f80 \
; RUN:   x16:5=0x8080,0,0x0080,0x3f80,0x3f80 | FileCheck %s

; The first three products lie halfway between two bfloats, so a tiny addend decides. The last two are infinite.
; CHECK: arg0: 0x3fc1 0x3fc2 0x3fc5 0x7f80 0x7f80

define amdgpu_kernel void @kernel(ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(1) %c) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pa = getelementptr bfloat, ptr addrspace(1) %a, i32 %id
  %pb = getelementptr bfloat, ptr addrspace(1) %b, i32 %id
  %pc = getelementptr bfloat, ptr addrspace(1) %c, i32 %id
  %x = load bfloat, ptr addrspace(1) %pa
  %y = load bfloat, ptr addrspace(1) %pb
  %z = load bfloat, ptr addrspace(1) %pc
  %r = call bfloat @llvm.fma.bf16(bfloat %x, bfloat %y, bfloat %z)
  store bfloat %r, ptr addrspace(1) %pa
  ret void
}
