; Valid input that cannot be compiled is refused with its line and construct.
;
; RUN: split-file %s %t

; RUN: not llc -mcpu=gfx900 %t/intrinsic.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=INTRINSIC %s
; INTRINSIC: intrinsic.ll:2:{{.*}} error: the intrinsic 'llvm.tan.f32' is not supported

; RUN: not llc -mcpu=gfx900 %t/quad.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=QUAD %s
; QUAD: quad.ll:2:{{.*}} error: the type 'fp128' is not supported

; RUN: not llc -mcpu=gfx900 %t/variadic.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=VARIADIC %s
; VARIADIC: variadic.ll:2:{{.*}} error: a call with variable arguments is not supported

; RUN: not llc -mcpu=gfx900 %t/scope.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=SCOPE %s
; SCOPE: scope.ll:2:{{.*}} error: the scope 'galaxy' is not supported

; RUN: not llc -mcpu=gfx900 %t/initial.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=INITIAL %s
; INITIAL: initial.ll:1:{{.*}} error: an initial value for a variable in LDS is not supported

; RUN: not llc -mcpu=gfx900 %t/sine.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=SINE %s
; SINE: sine.ll:3:{{.*}} error: 'llvm.sin' of type 'double' is not supported

; RUN: not llc -mcpu=gfx900 %t/atomic.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=ATOMIC %s
; ATOMIC: atomic.ll:2:{{.*}} error: 'atomicrmw add' of type 'i32' with alignment 2

; RUN: not llc -mcpu=gfx900 %t/lacking.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=LACKING %s
; LACKING: lacking.ll:2:{{.*}} error: {{.*}}permlane64{{.*}} not supported on gfx900

; RUN: not llc -mcpu=gfx900 %t/widths.ll -o %t/out.s 2>&1 | FileCheck --check-prefix=WIDTHS %s
; WIDTHS: widths.ll:2: error: this use of `llvm.amdgcn.dispatch.ptr` is not supported
; WIDTHS: widths.ll:7: error: this buffer operation on {{.*}} is not supported
; WIDTHS: widths.ll:13: error: the constraint `18446744073709551615` on this operand is not supported

;--- widths.ll
define i16 @pointer() {
  %p = call ptr addrspace(7) @llvm.amdgcn.dispatch.ptr()
  %y = load i16, ptr addrspace(7) %p
  ret i16 %y
}
define i32 @status(<4 x i32> inreg %resource) {
  %y = call {<16 x i32>, i32} @llvm.amdgcn.raw.buffer.load(<4 x i32> %resource, i32 0, i32 0, i32 0)
  %status = extractvalue {<16 x i32>, i32} %y, 1
  ret i32 %status
}
define void @tie(i32 %x) {
  %y = add i32 %x, 1
  call void asm sideeffect "", "18446744073709551615"(i32 %y)
  ret void
}

;--- intrinsic.ll
define void @f(i32 %x, ptr %p) {
  %y = call float @llvm.tan.f32(float 1.0)
  ret void
}

;--- quad.ll
define void @f(i32 %x, ptr %p) {
  %y = load fp128, ptr %p
  ret void
}

;--- variadic.ll
define void @f(i32 %x, ptr %p) {
  call void (ptr, ...) @g(ptr %p, i32 %x)
  ret void
}

;--- scope.ll
define void @f(i32 %x, ptr %p) {
  fence syncscope("galaxy") acquire
  ret void
}

;--- initial.ll
@g = addrspace(3) global i32 1

;--- sine.ll
define void @f(i32 %x, ptr %p) {
  %a = load double, ptr %p
  %b = call double @llvm.sin.f64(double %a)
  store double %b, ptr %p
  ret void
}

;--- atomic.ll
define void @f(i32 %x, ptr %p) {
  %y = atomicrmw add ptr %p, i32 1 monotonic, align 2
  ret void
}

;--- lacking.ll
define void @f(i32 %x, ptr %p) {
  %y = call i32 @llvm.amdgcn.permlane64(i32 %x)
  store i32 %y, ptr %p
  ret void
}
