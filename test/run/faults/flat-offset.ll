; A flat pointer that dips below LDS on its way must not become the base of an access.

; DEFINE: %{run} = amdgpu-run - i32:1 i64=-16
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 7

@cells = internal addrspace(3) global [4 x i32] poison

define internal i32 @read(ptr %cells, i64 %back) noinline {
  %below = getelementptr i8, ptr %cells, i64 %back
  %again = getelementptr i8, ptr %below, i64 16
  %value = load i32, ptr %again
  ret i32 %value
}

define amdgpu_kernel void @detour(ptr addrspace(1) %out, i64 %back) {
  store i32 7, ptr addrspace(3) @cells
  %value = call i32 @read(ptr addrspacecast (ptr addrspace(3) @cells to ptr), i64 %back)
  store i32 %value, ptr addrspace(1) %out
  ret void
}
