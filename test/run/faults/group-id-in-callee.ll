; A called function finds its work-group's number.

; DEFINE: %{run} = amdgpu-run - --groups 3 i32:3=-1
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 0 1 2

define internal void @mark(ptr addrspace(1) %out) noinline {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %own = getelementptr i32, ptr addrspace(1) %out, i32 %group
  store i32 %group, ptr addrspace(1) %own
  ret void
}

define amdgpu_kernel void @groups(ptr addrspace(1) %out) {
  call void @mark(ptr addrspace(1) %out)
  ret void
}
