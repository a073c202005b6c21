; Remainders are exact, and divisions and roots are correctly rounded, also at the edges of the range.
;
; RUN: llc -mcpu=gfx900 -verify-machineinstrs -filetype=hsaco %s -o %t.0
; RUN: llc -mcpu=gfx1200 -verify-machineinstrs -filetype=hsaco %s -o %t.1

; DEFINE: %{remainder} = --kernel remainder --print 0 --group-size 7 f32:7 f32:7=1e+20,2,-4,inf,1e+38,5.5,-7.5 f32:7=3,inf,2,1,1e-44,0,2
; RUN: amdgpu-run %t.0 %{remainder} | FileCheck --match-full-lines --check-prefix=REMAINDER %s
; RUN: amdgpu-run %t.1 %{remainder} | FileCheck --match-full-lines --check-prefix=REMAINDER %s
; REMAINDER: arg0: 2.0 2.0 -0.0 NaN 1e-45 NaN -1.5
define amdgpu_kernel void @remainder(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr float, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr float, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr float, ptr addrspace(1) %out, i32 %id
  %x = load float, ptr addrspace(1) %x.at
  %y = load float, ptr addrspace(1) %y.at
  %r = frem float %x, %y
  store float %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{remainder64} = --kernel remainder64 --print 0 --group-size 4 f64:4 f64:4=1e+300,-1e+17,1,1.5e+308 f64:4=7,0.375,3,3e-320
; RUN: amdgpu-run %t.0 %{remainder64} | FileCheck --match-full-lines --check-prefix=REMAINDER64 %s
; RUN: amdgpu-run %t.1 %{remainder64} | FileCheck --match-full-lines --check-prefix=REMAINDER64 %s
; REMAINDER64: arg0: 1.0 -0.25 1.0 4.86e-321
define amdgpu_kernel void @remainder64(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr double, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr double, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr double, ptr addrspace(1) %out, i32 %id
  %x = load double, ptr addrspace(1) %x.at
  %y = load double, ptr addrspace(1) %y.at
  %r = frem double %x, %y
  store double %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{remainder16} = --kernel remainder16 --print 0 --group-size 3 f16:3 f16:3=60000,2,-9 f16:3=7,inf,4
; RUN: amdgpu-run %t.0 %{remainder16} | FileCheck --match-full-lines --check-prefix=REMAINDER16 %s
; RUN: amdgpu-run %t.1 %{remainder16} | FileCheck --match-full-lines --check-prefix=REMAINDER16 %s
; REMAINDER16: arg0: 3.0 2.0 -1.0
define amdgpu_kernel void @remainder16(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr half, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr half, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr half, ptr addrspace(1) %out, i32 %id
  %x = load half, ptr addrspace(1) %x.at
  %y = load half, ptr addrspace(1) %y.at
  %r = frem half %x, %y
  store half %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{quotient} = --kernel quotient --print 0 --group-size 4 f32:4 f32:4=1,1e-38,3e+38,-7 f32:4=3,1000,2e+38,inf
; RUN: amdgpu-run %t.0 %{quotient} | FileCheck --match-full-lines --check-prefix=QUOTIENT %s
; RUN: amdgpu-run %t.1 %{quotient} | FileCheck --match-full-lines --check-prefix=QUOTIENT %s
; QUOTIENT: arg0: 0.33333334 1e-41 1.5 -0.0
define amdgpu_kernel void @quotient(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr float, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr float, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr float, ptr addrspace(1) %out, i32 %id
  %x = load float, ptr addrspace(1) %x.at
  %y = load float, ptr addrspace(1) %y.at
  %r = fdiv float %x, %y
  store float %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{root} = --kernel root --print 0 --group-size 4 f64:4 f64:4=2,5e-324,-0.0,inf f64:4=0,0,0,0
; RUN: amdgpu-run %t.0 %{root} | FileCheck --match-full-lines --check-prefix=ROOT %s
; RUN: amdgpu-run %t.1 %{root} | FileCheck --match-full-lines --check-prefix=ROOT %s
; ROOT: arg0: 1.4142135623730951 2.2227587494850775e-162 -0.0 inf
define amdgpu_kernel void @root(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr double, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr double, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr double, ptr addrspace(1) %out, i32 %id
  %x = load double, ptr addrspace(1) %x.at
  %y = load double, ptr addrspace(1) %y.at
  %r = call double @llvm.sqrt.f64(double %x)
  store double %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{fraction} = --kernel fraction --print 0 --group-size 4 f32:4 f32:4=2.75,-3,-inf,-0.5 f32:4=0,0,0,0
; RUN: amdgpu-run %t.0 %{fraction} | FileCheck --match-full-lines --check-prefix=FRACTION %s
; RUN: amdgpu-run %t.1 %{fraction} | FileCheck --match-full-lines --check-prefix=FRACTION %s
; FRACTION: arg0: 0.75 -0.0 -0.0 -0.5
define amdgpu_kernel void @fraction(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr float, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr float, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr float, ptr addrspace(1) %out, i32 %id
  %x = load float, ptr addrspace(1) %x.at
  %y = load float, ptr addrspace(1) %y.at
  %both = call { float, float } @llvm.modf.f32(float %x)
  %r = extractvalue { float, float } %both, 0
  store float %r, ptr addrspace(1) %r.at
  ret void
}

; DEFINE: %{integer_power} = --kernel integer_power --print 0 --group-size 4 f32:4 f32:4=-2,-2,4,-8 f32:4=3,4,-1,0
; RUN: amdgpu-run %t.0 %{integer_power} | FileCheck --match-full-lines --check-prefix=INTEGER-POWER %s
; RUN: amdgpu-run %t.1 %{integer_power} | FileCheck --match-full-lines --check-prefix=INTEGER-POWER %s
; INTEGER-POWER: arg0: -8.0 16.0 0.25 1.0
define amdgpu_kernel void @integer_power(ptr addrspace(1) %out, ptr addrspace(1) %xs, ptr addrspace(1) %ys) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr float, ptr addrspace(1) %xs, i32 %id
  %y.at = getelementptr float, ptr addrspace(1) %ys, i32 %id
  %r.at = getelementptr float, ptr addrspace(1) %out, i32 %id
  %x = load float, ptr addrspace(1) %x.at
  %y = load float, ptr addrspace(1) %y.at
  %n = fptosi float %y to i32
  %r = call float @llvm.powi.f32.i32(float %x, i32 %n)
  store float %r, ptr addrspace(1) %r.at
  ret void
}
