; Two cycles in a row, each of which lanes enter at two blocks.

; DEFINE: %{run} = amdgpu-run - --group-size 8 u32:8=0,1,2,5,6,11,12,27 i32=100
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 412 409 466 412 457 457 464 414

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %place
  %odd = trunc i32 %x to i1
  br i1 %odd, label %a, label %b
a:
  %a.in = phi i32 [ %x, %entry ], [ %b.out, %b ]
  %a.out = mul i32 %a.in, 3
  %big = icmp ugt i32 %a.out, %n
  br i1 %big, label %between, label %b
b:
  %b.in = phi i32 [ %x, %entry ], [ %a.out, %a ]
  %b.out = add i32 %b.in, 5
  br label %a
between:
  %bit = and i32 %a.out, 4
  %set = icmp ne i32 %bit, 0
  br i1 %set, label %c, label %d
c:
  %c.in = phi i32 [ %a.out, %between ], [ %d.out, %d ]
  %r = add i32 %c.in, 70
  %bigger = icmp ugt i32 %r, 400
  br i1 %bigger, label %end, label %d
d:
  %d.in = phi i32 [ %a.out, %between ], [ %r, %c ]
  %d.out = xor i32 %d.in, 9
  br label %c
end:
  store i32 %r, ptr addrspace(1) %place
  ret void
}
