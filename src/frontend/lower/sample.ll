%pair = type { i8, [2 x double] }
@text = private constant [3 x i8] c"a\0A\00", align 1
@table = global <{ i8, ptr, %pair }> <{ i8 1, ptr getelementptr (i8, ptr @text, i32 1), %pair zeroinitializer }>
@other = alias i32, ptr @table
@labels = global [1 x ptr] [ptr blockaddress(@f, %done)]
@absent = extern_weak global i32

define signext i16 @f(ptr noalias %p, i64 %n, double %d, ...) {
entry:
  %slot = alloca %pair, i32 2, align 32
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %slot, ptr align 1 %p, i32 7, i1 false)
  call void @llvm.experimental.noalias.scope.decl(metadata !5)
  switch i64 %n, label %loop [
    i64 1, label %done
  ]
loop:
  %i = phi i16 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds %pair, ptr %slot, i16 %i, i32 1, i32 0
  %whole = load %pair, ptr %at, align 8, !tbaa !0, !alias.scope !5
  %part = extractvalue %pair %whole, 1, 0
  %sum = fadd double %part, %d
  %again = insertvalue %pair %whole, double %sum, 1, 1
  store volatile %pair %again, ptr @other
  %old = atomicrmw add ptr @absent, i16 %i seq_cst
  %swap = cmpxchg ptr %p, i16 %old, i16 3 monotonic monotonic
  %wide = call i128 (ptr, ...) @g(ptr byval(%pair) %p, double 1.500000e+00, i128 -5)
  %kept = call i16 asm sideeffect "", "=r,0,~{memory}"(i16 %old)
  %turn = call i16 @llvm.fshl.i16(i16 %kept, i16 %i, i16 %old)
  %next = udiv i16 %turn, 3
  %real = sitofp i16 %next to float
  %more = fcmp olt float %real, 0x4000000000000000
  %pick = select i1 %more, ptr %p, ptr null
  br i1 %more, label %loop, label %jump, !prof !4
jump:
  indirectbr ptr %pick, [label %done]
done:
  ret i16 7
}

declare i128 @g(ptr, ...)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.experimental.noalias.scope.decl(metadata)
declare i16 @llvm.fshl.i16(i16, i16, i16)

!0 = !{!1, !2, i64 0}
!1 = !{!"pair", !2, i64 0}
!2 = !{!"omnipotent char", !3, i64 0}
!3 = !{!"Simple C/C++ TBAA"}
!4 = !{!"branch_weights", i32 2000, i32 1}
!5 = !{!6}
!6 = distinct !{!6, !3}
