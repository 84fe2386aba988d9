# Programs that leave a probe no room: on their stack, in their limits or in the GS register.
load helpers
load hazards

@test "a stack pointer that is no stack, and data below the red zone" {
    BUILDS='O2 cet' hazard no_stack
}
