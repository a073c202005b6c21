; Loads from two LDS variables share a base, but the second must stay after a store to its variable.

; DEFINE: %{run} = amdgpu-run - --print 0 i32:1 i32=0
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 12

@first = internal addrspace(3) global [8 x i32] poison
@second = internal addrspace(3) global [8 x i32] poison

define amdgpu_kernel void @pair(ptr addrspace(1) %out, i32 %index) {
  store i32 5, ptr addrspace(3) @first
  store i32 6, ptr addrspace(3) @second
  fence syncscope("workgroup") acq_rel
  %a = load i32, ptr addrspace(3) @first
  %any = getelementptr i32, ptr addrspace(3) @second, i32 %index
  store i32 7, ptr addrspace(3) %any
  %b = load i32, ptr addrspace(3) @second
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
