# Decides whether A is faster than B. Each line holds the ratio of A's speed to B's in one round.
# Prints the verdict, the median ratio, and the two ends of its interval.
#
# The interval is the sign test's for the median, which assumes nothing about the noise: it leaves out as many of the
# lowest and highest ratios as it can while its confidence stays at 93% or more. That takes five rounds.
#   faster, slower  all of the interval lies beyond the margin
#   level           all of it lies within twice the margin, so more rounds would find nothing that matters
#   open            anything else

BEGIN { margin = 1.05; risk = 0.07 }

{
    for (at = NR; at > 1 && ratio[at - 1] > $1 + 0; at--) ratio[at] = ratio[at - 1]
    ratio[at] = $1 + 0
}

END {
    if (NR == 0) { print "open 1 1 1"; exit }
    # The chance that exactly `rank` ratios lie below the true median, and that at most so many do.
    exactly = at_most = 0.5 ^ NR
    for (rank = 0; 2 * at_most <= risk; rank++) {
        exactly *= (NR - rank) / (rank + 1)
        at_most += exactly
    }
    low = ratio[rank > 0 ? rank : 1]
    high = ratio[rank > 0 ? NR + 1 - rank : NR]
    median = sqrt(ratio[int((NR + 1) / 2)] * ratio[int(NR / 2) + 1])

    verdict = "open"
    if (rank > 0 && low >= 1 / margin ^ 2 && high <= margin ^ 2) verdict = "level"
    if (rank > 0 && low > margin) verdict = "faster"
    if (rank > 0 && high < 1 / margin) verdict = "slower"
    printf "%s %.4g %.4g %.4g\n", verdict, median, low, high
}
