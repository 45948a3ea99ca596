// The tiny kernel that stale_code.c loads and never runs. It stores an arbitrary constant, so that
// the driver cannot find the same code already loaded for a user's kernel.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Word { uint word; };

void main()
{
    word = 0x6d696c6cu;
}
