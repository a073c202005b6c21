; Each lane adds to a buffer of its own, so the resource is made uniform by a waterfall loop.

; DEFINE: %{run} = amdgpu-run - --group-size 3 f32:6=iota f32:3
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK:      arg0: 0.0 1.5 2.0 3.5 4.0 5.5
; CHECK-NEXT: arg1: 1.0 3.0 5.0

define amdgpu_kernel void @floats(ptr addrspace(1) %cells, ptr addrspace(1) %earlier) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %pair = getelementptr [2 x float], ptr addrspace(1) %cells, i32 %id
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %pair, i16 0, i32 8, i32 822099968)
  %old = call float @llvm.amdgcn.raw.ptr.buffer.atomic.fadd.f32(float 0.5, ptr addrspace(8) %buffer, i32 4, i32 0, i32 0)
  %own = getelementptr float, ptr addrspace(1) %earlier, i32 %id
  store float %old, ptr addrspace(1) %own
  ret void
}
