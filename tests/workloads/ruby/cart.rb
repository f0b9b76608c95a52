# Scenes whose stacks are known. The first argument names one.
require "monitor"
require "zlib"

SPIN = Float(ENV.fetch("SPIN", "0.04"))

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def spin(seconds = SPIN)
  ends = cpu_time + seconds
  while cpu_time < ends
    i = 0
    i += 1 while i < 20_000 # @spinning
  end
end

module Taxed
  def tax = spin
end

class Cart
  include Taxed

  class Line
    def initialize = spin
  end

  def self.build = spin
  def total = spin
  def größe = spin
  define_method(:generated) { spin }

  def lines
    [1].each { [2].each_with_index { spin } }
  end

  def twice
    [1].each { spin } # @first
    [1].each { spin } # @second
  end

  def by_key = [1].sort_by { spin }

  def failing
    Integer("x")
  rescue ArgumentError
    spin
  end

  def _cart_html_erb___4127409316_940 = spin
  def matched = ("a" =~ /a/) && spin
end

def recurse(depth) = depth > 1 ? recurse(depth - 1) : spin
def in_fiber = spin
def in_thread = spin
def compress = Zlib.deflate(Random.bytes(1_500_000), 9)

def routes
  cart = Cart.new
  cart.total # @total
  Cart.build
  Cart::Line.new
  cart.tax
  cart.größe
  cart.generated
  cart.lines
  cart.twice
  cart.by_key
  cart.failing
  cart.matched
  cart._cart_html_erb___4127409316_940
  recurse(300)
  Fiber.new { in_fiber }.resume
  Thread.new { in_thread }.join
  compress
  long
end

def litter = 1000.times { "x" * 3000 }

def garbage
  kept = Array.new(200_000) { +"kept" }
  GC.measure_total_time = true
  began, collected = cpu_time, GC.total_time
  litter while cpu_time < began + 0.6
  kept.clear
  (GC.total_time - collected) / 1e9 / (cpu_time - began)
end

def in_sleep = sleep(1)
def in_mutex(mutex) = mutex.synchronize {}
def in_monitor(monitor) = monitor.synchronize {}
def in_queue(queue) = queue.pop
def in_pipe(pipe) = pipe.read(1)
def in_join(thread) = thread.join
def in_child = system("sleep", "1")

def sleep_under_lock = Mutex.new.synchronize { sleep(1) }

def waits
  mutex, monitor, queue, pipe = Mutex.new.lock, Monitor.new.tap(&:enter), Queue.new, IO.popen("cat", "r+")
  threads = [Thread.new { in_mutex(mutex) }, Thread.new { in_monitor(monitor) }]
  threads += [Thread.new { in_queue(queue) }, Thread.new { in_pipe(pipe) }]
  threads += [Thread.new { in_join(threads[0]) }, Thread.new { in_child }]
  threads << Thread.new { sleep_under_lock }
  in_sleep
  [mutex.unlock, monitor.exit, queue << 1, pipe.write("x"), threads.each(&:join)]
end

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

# Each of its naps ends in a wait for the GVL, which the other thread keeps for 100 ms.
def nap = sleep(0.01)

def contend
  hog = Thread.new { loop { spin } }
  began = now
  6.times { nap }
  hog.kill
  now - began - 0.06
end

def await_start = $stdin.gets

def forks
  3.times { Process.wait(fork { Cart.build && exit! }) }
end

# Each method takes the place of the one before it.
def reuse
  ("a".."l").each do |letter|
    Thread.new do
      Thread.current.name = "turn_#{letter}"
      Class.new.tap { _1.class_eval("def made_#{letter} = spin(0.02)", "made.rb") }.new.send("made_#{letter}")
    end.join
    GC.start
    GC.compact if letter == "f"
  end
end

# Its lines are far enough into its code to be in the second block of ranks.
eval("def long\n#{"cpu_time\n" * 5000}spin\nend", binding, "long.rb")

$stdout.sync = true
await_start if ENV["SCENE"]
result = send(ARGV[0]) # @scene
puts result.is_a?(Float) ? result : "done"
$stdin.read if ENV["SCENE"]
