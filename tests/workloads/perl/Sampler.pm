# Samples the process from within, and leaves its stacks in sampler.folded. Perl runs a signal's
# handler only between statements, so an XS sub's time goes to its caller.
package Sampler;
use v5.36;
use Time::HiRes qw(setitimer ITIMER_PROF);

my %samples;

$SIG{PROF} = sub {
    my @stack;
    for (my $level = 1; my @frame = caller $level; $level++) { unshift @stack, $frame[3] }
    $samples{ join ';', @stack }++;
};
setitimer(ITIMER_PROF, 0.004, 0.004);

END {
    setitimer(ITIMER_PROF, 0);
    open my $file, '>', 'sampler.folded' or die "sampler.folded: $!";
    say $file "$_ $samples{$_}" for grep length, keys %samples;
}

1;
