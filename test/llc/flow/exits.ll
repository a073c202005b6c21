; Lanes leave two loops at once, by different exits, each with its own sum and truth value.

; DEFINE: %{run} = amdgpu-run - --group-size 8 u32:8=0,1,2,5,6,11,12,27 i32=5
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 5020 1000 1 5020 1004 5020 10 5020

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %place
  br label %outer
outer:
  %i = phi i32 [ 1, %entry ], [ %i.next, %outer.latch ]
  %before = phi i32 [ 0, %entry ], [ %sum, %outer.latch ]
  br label %inner
inner:
  %j = phi i32 [ 1, %outer ], [ %j.next, %add ]
  %sum = phi i32 [ %before, %outer ], [ %more, %add ]
  %odd = trunc i32 %j to i1
  %product = mul i32 %i, %j
  %hit = icmp eq i32 %product, %x
  br i1 %hit, label %found, label %test
test:
  %past = icmp ugt i32 %j, %i
  br i1 %past, label %outer.latch, label %add
add:
  %more = add i32 %sum, %j
  %j.next = add i32 %j, 1
  br label %inner
outer.latch:
  %i.next = add i32 %i, 1
  %again = icmp ult i32 %i.next, %n
  br i1 %again, label %outer, label %end
found:
  %bonus = select i1 %odd, i32 1000, i32 0
  br label %end
end:
  %extra = phi i32 [ %bonus, %found ], [ 5000, %outer.latch ]
  %r = add i32 %sum, %extra
  store i32 %r, ptr addrspace(1) %place
  ret void
}
