/* A large program with a short run: LLVM, linked in with all its targets, compiles one function. */
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>
#include <stdio.h>
#include <string.h>

#define TRIPLE "x86_64-pc-linux-gnu"

static const char source[] = "define i32 @square(i32 %x) { %y = mul i32 %x, %x ret i32 %y }";

int main(void)
{
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();

    char *error = NULL;
    LLVMModuleRef module;
    LLVMTargetRef target;
    LLVMMemoryBufferRef object,
        text = LLVMCreateMemoryBufferWithMemoryRangeCopy(source, strlen(source), "square");
    if (LLVMParseIRInContext(LLVMContextCreate(), text, &module, &error) ||
        LLVMGetTargetFromTriple(TRIPLE, &target, &error) ||
        LLVMTargetMachineEmitToMemoryBuffer(
            LLVMCreateTargetMachine(target, TRIPLE, "", "", LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                    LLVMCodeModelDefault),
            module, LLVMObjectFile, &error, &object)) {
        (void)fprintf(stderr, "%s\n", error);
        return 1;
    }
    return LLVMGetBufferSize(object) == 0;
}
