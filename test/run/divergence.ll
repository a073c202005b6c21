; Lanes leave a loop in a called function at different times: the steps of the Collatz sequence.

; DEFINE: %{run} = amdgpu-run - --group-size 8 u64:8=1,2,3,6,7,9,27,63728127
; RUN: llc -mcpu=gfx900 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx942 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1100 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s
; RUN: llc -mcpu=gfx1200 -filetype=hsaco < %s | %{run} | FileCheck --match-full-lines %s

; CHECK: arg0: 0 1 7 8 16 19 111 949

define internal i64 @steps(i64 %start) noinline {
entry:
  br label %test
test:
  %n = phi i64 [ %start, %entry ], [ %tripled, %odd ], [ %halved, %even ]
  %count = phi i64 [ 0, %entry ], [ %next, %odd ], [ %next, %even ]
  %done = icmp eq i64 %n, 1
  br i1 %done, label %exit, label %step
step:
  %next = add i64 %count, 1
  %is.odd = trunc i64 %n to i1
  br i1 %is.odd, label %odd, label %even
odd:
  %product = mul i64 %n, 3
  %tripled = add i64 %product, 1
  br label %test
even:
  %halved = lshr i64 %n, 1
  br label %test
exit:
  ret i64 %count
}

define amdgpu_kernel void @collatz(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i64, ptr addrspace(1) %data, i32 %id
  %start = load i64, ptr addrspace(1) %own
  %count = call i64 @steps(i64 %start)
  store i64 %count, ptr addrspace(1) %own
  ret void
}
