; One function in the spellings of LLVM 9 and of LLVM 22 with debug information gives the same code, however the file
; was saved.
;
; RUN: split-file %s %t
; DEFINE: %{llc} = llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900
; RUN: %{llc} < %t/old.ll > %t/old.s
; RUN: %{llc} < %t/new.ll > %t/new.s
; RUN: diff %t/old.s %t/new.s
; RUN: FileCheck %s < %t/new.s
;
; RUN: tr '\n' '\r' < %t/new.ll | %{llc} | diff %t/new.s -
; RUN: printf '\357\273\277; caf\351\r\n' | cat - %t/new.ll | %{llc} | diff %t/new.s -
;
; CHECK-LABEL: second:
; CHECK: global_load_dword v0, v[0:1], off offset:8

;--- old.ll
%pair = type { %pair addrspace(1)*, i32 }

define i32 @second(%pair addrspace(1)* nocapture readonly) {
  %2 = getelementptr inbounds %pair, %pair addrspace(1)* %0, i64 0, i32 1
  %3 = bitcast i32 addrspace(1)* %2 to i8 addrspace(1)*
  %4 = bitcast i8 addrspace(1)* %3 to i32 addrspace(1)*
  call void @llvm.dbg.value(metadata i32 addrspace(1)* %4, metadata !0, metadata !DIExpression())
  %5 = load i32, i32 addrspace(1)* %4, align 4
  ret i32 %5
}

declare void @llvm.dbg.value(metadata, metadata, metadata)
!0 = !{}

;--- new.ll
source_filename = "pair.hip"

define noundef range(i32 0, 9) i32 @second(ptr addrspace(1) noundef readonly captures(none) %p) #0 !dbg !1 {
    #dbg_value(ptr addrspace(1) %p, !2, !DIExpression(DW_OP_constu, 1, DW_OP_swap), !3)
  %"the field" = getelementptr inbounds nuw i8, ptr addrspace(1) %p, i64 8, !dbg !3 /* a comment */
  %value = load i32, ptr addrspace(1) %"the field", align 4, !dbg !3, !noundef !{}
  ret i32 %value, !dbg !3
}

attributes #0 = { mustprogress nounwind memory(argmem: read) "no-trapping-math"="true" }

!1 = distinct !DISubprogram(name: "second(pair *)", line: 1, flags: DIFlagPrototyped | DIFlagAllCallsDescribed)
!2 = !DILocalVariable(name: "p)", arg: 1, scope: !1)
!3 = !DILocation(line: 2, column: 10, scope: !1)
