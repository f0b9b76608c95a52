# Scenes whose stacks are known. The first argument names one.
use v5.36;
use utf8;
use Config;
use if $Config{useithreads}, 'threads';
use if $Config{useithreads}, 'Thread::Queue';
use Digest::SHA qw(sha512);
use List::Util qw(first);
use Time::HiRes qw(clock_gettime CLOCK_THREAD_CPUTIME_ID);

sub spin {
    my $ends = clock_gettime(CLOCK_THREAD_CPUTIME_ID) + 0.04;
    while (clock_gettime(CLOCK_THREAD_CPUTIME_ID) < $ends) {
        my $i = 0; $i++ while $i < 20_000; # @spinning
    }
    return 1;
}

package Cart {
    use overload '+' => \&add, fallback => 1;
    sub new { return bless {}, shift }
    sub total { main::spin() } # @first
    sub größe { main::spin() }
    sub 合計 { main::spin() }
    sub add { main::spin() }
    sub DESTROY { eval { main::spin() } }
}

sub recurse ($depth) { no warnings; $depth > 1 ? recurse($depth - 1) : spin() }
sub by_sort { my @sorted = sort { spin() } 1, 2; return }
sub by_order { my @sorted = sort { spin() <=> 0 } 1, 2; return }
sub by_match { 'a' =~ /a(?{ spin() })/ }
sub by_first { first { eval { spin() } } 1 }
sub by_eval { eval "spin()" }
sub in_thread { spin() }

sub digest {
    my $text = 'x' x 4e6;
    sha512($text) for 1 .. 10;
}

sub routes {
    my $cart = Cart->new;
    $cart->total; # @total
    $cart->größe;
    $cart->合計;
    my $sum = $cart + 1;
    undef $cart;
    my sub lexical { spin() }
    lexical();
    sub { spin() }->(); # @one
    sub { spin() }->(); # @another
    recurse(300);
    by_sort();
    by_order();
    by_match();
    by_first();
    by_eval();
    digest();
    threads->create(\&in_thread)->join if $Config{useithreads};
}

sub in_sleep { sleep 1 }
sub in_child { system 'sleep', 1 }
sub in_pipe { open my $pipe, '-|', 'sleep', 1; return <$pipe> }

sub in_join { threads->create(\&in_sleep)->join }
sub in_queue ($queue) { $queue->dequeue }
sub in_lock ($shared) { lock $$shared }

sub thread_waits {
    my ($queue, $shared) = (Thread::Queue->new, threads::shared::shared_clone(\my $flag));
    {
        lock $$shared;
        threads->create(\&in_queue, $queue);
        threads->create(\&in_lock, $shared);
        in_join();
    }
    $queue->end;
    $_->join for threads->list;
}

sub waits {
    for my $wait (\&in_child, \&in_pipe) { fork or do { $wait->(); exit } }
    $Config{useithreads} ? thread_waits() : in_sleep();
    1 while wait > 0;
}

sub await_start { return <STDIN> }

$| = 1;
await_start() if $ENV{SCENE};
main->can($ARGV[0])->(); # @scene
say 'done';
<STDIN> if $ENV{SCENE};
