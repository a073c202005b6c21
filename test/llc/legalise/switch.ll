; A switch becomes a tree of comparisons that reaches the same targets, with the same values in their phis.
;
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco %s -o %t.0
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco %s -o %t.1

; DEFINE: %{dispatch} = --kernel dispatch --print 0 --group-size 10 i32:10 i32:10=-5,0,1,2,3,4,9,100,7,9 i32:10=0,0,0,0,0,0,0,0,0,1
; RUN: amdgpu-run %t.0 %{dispatch} | FileCheck --match-full-lines --check-prefix=DISPATCH %s
; RUN: amdgpu-run %t.1 %{dispatch} | FileCheck --match-full-lines --check-prefix=DISPATCH %s
; DISPATCH: arg0: 10 40 20 20 20 40 30 10 40 20
define amdgpu_kernel void @dispatch(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr i32, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr i32, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %x = load i32, ptr addrspace(1) %x.at
  %y = load i32, ptr addrspace(1) %y.at
  switch i32 %x, label %other [
    i32 -5, label %end
    i32 1, label %run
    i32 2, label %run
    i32 3, label %run
    i32 9, label %again
    i32 100, label %end
  ]
run:
  br label %end
again:
  switch i32 %y, label %end [ i32 1, label %run ]
other:
  br label %end
end:
  %r = phi i32 [ 10, %0 ], [ 10, %0 ], [ 20, %run ], [ 30, %again ], [ 40, %other ]
  store i32 %r, ptr addrspace(1) %r.at
  ret void
}
