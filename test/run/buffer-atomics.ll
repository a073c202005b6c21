; Atomics through a buffer resource return the earlier value. Beyond its 12 bytes they return 0 and change nothing.

; DEFINE: %{run} = amdgpu-run - --group-size 4 i32:4=10,20,30,40 i32:4=-1
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK:      arg0: 15 99 35 40
; CHECK-NEXT: arg1: 10 20 30 0

define amdgpu_kernel void @integers(ptr addrspace(1) %cells, ptr addrspace(1) %earlier) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %cells, i16 0, i32 12, i32 822099968)
  %offset = shl i32 %id, 2
  %old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 5, ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i32(i32 99, i32 25, ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %own = getelementptr i32, ptr addrspace(1) %earlier, i32 %id
  store i32 %old, ptr addrspace(1) %own
  ret void
}
