; Phis that exchange their values, and one whose old value is read after the loop.

; DEFINE: %{run} = amdgpu-run - --group-size 8 u32:8=0,1,2,5,6,11,12,27 i32=100
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 100 1100001 2002100 1100005 2006100 3100011 12100 3100027

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %place
  %turns = and i32 %x, 3
  br label %loop
loop:
  %a = phi i32 [ %x, %entry ], [ %b, %loop ]
  %b = phi i32 [ %n, %entry ], [ %a, %loop ]
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp ule i32 %next, %turns
  br i1 %again, label %loop, label %end
end:
  %thousands = mul i32 %a, 1000
  %millions = mul i32 %i, 1000000
  %both = add i32 %thousands, %b
  %r = add i32 %both, %millions
  store i32 %r, ptr addrspace(1) %place
  ret void
}
