; An integer just above a tie between two bfloats is rounded once, and so upward.

; DEFINE: %{run} = amdgpu-run - --print 0 x16:2 i32=16842753
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 0x4b81 0xcb81

define amdgpu_kernel void @convert(ptr addrspace(1) %out, i32 %n) {
  %unsigned = uitofp i32 %n to bfloat
  store bfloat %unsigned, ptr addrspace(1) %out
  %wide = zext i32 %n to i64
  %negated = sub i64 0, %wide
  %signed = sitofp i64 %negated to bfloat
  %second = getelementptr bfloat, ptr addrspace(1) %out, i32 1
  store bfloat %signed, ptr addrspace(1) %second
  ret void
}
