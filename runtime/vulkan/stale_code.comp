// A kernel that is loaded but never run. Its number makes its code differ from any other kernel's.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Word { uint word; };

void main()
{
    word = 0x6d696c6cu;
}
