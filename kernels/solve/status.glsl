// Sets the status of a matrix that is factored one block after another. The kernel declares
// `statuses`, and the push constants `status_at` and `first_step`.

// `failure` is the number from 1 of the block's first step that failed, or 0. The first block
// replaces whatever the status was, and a later one keeps an earlier failure.
void report(uint matrix, uint failure)
{
    uint index = index_of(status_at, matrix, 0, 0);
    if (first_step == 0)
        statuses[index] = failure;
    else if (failure != 0 && statuses[index] == 0)
        statuses[index] = first_step + failure;
}
