// dotnet Cart.dll SCENE: runs code whose stacks are known. Some lines are marked for the tests.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq.Expressions;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

interface IPriced { long Price(); }

struct Item : IPriced
{
    [MethodImpl(Cart.Apart)]
    public long Price() => Cart.Spin() + 1;
}

class Shelf<T> where T : IPriced
{
    [MethodImpl(Cart.Apart)]
    public long Sum(T item) => item.Price() + 1;
}

public class Cart
{
    public const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    public static long sink;

    [MethodImpl(Apart)]
    public static long Spin()
    {
        long x = sink;
        for (int i = 0; i < 400_000; i++) x = x * 31 + i; // @Spin
        return x;
    }

    // Once optimised, these two keep no frame pointer.
    [MethodImpl(Apart)]
    static long Inner() => Spin() + 1; // @Inner

    [MethodImpl(Apart)]
    static long Outer() => Inner() + 1; // @Outer

    [MethodImpl(Apart)]
    static long Add(int n) => Spin() + n;

    [MethodImpl(Apart)]
    static long Add(string s) => Spin() + s.Length;

    [MethodImpl(Apart)]
    static async Task<long> TotalAsync()
    {
        long before = Spin(); // @before
        await Task.Yield();
        return before + Spin(); // @after
    }

    static IEnumerable<long> Lines()
    {
        yield return Spin(); // @Lines
    }

    [MethodImpl(Apart | MethodImplOptions.NoOptimization)]
    static void Enumerate()
    {
        foreach (long line in Lines()) sink += line;
    }

    [MethodImpl(Apart)]
    static long Closures(int n)
    {
        [MethodImpl(Apart)]
        long Round() => Spin() + n;
        Func<long> captured = [MethodImpl(Apart)] () => Spin() + n;
        return Round() + captured();
    }

    [MethodImpl(Apart)]
    static long Größe() => Spin() + 1;

    [MethodImpl(Apart)]
    static unsafe long Dynamic(int size)
    {
        byte* bytes = stackalloc byte[size];
        return Spin() + bytes[size - 1];
    }

    [MethodImpl(Apart)]
    static void Guarded()
    {
        try { Outer(); }
        finally { sink += Spin(); } // @finally
    }

    // Its loop is too short to be replaced while it runs.
    [MethodImpl(Apart)]
    static void Loop(int rounds)
    {
        while (rounds-- > 0)
            sink += Spin(); // @Loop
    }

    [MethodImpl(Apart)]
    static long Recurse(int depth) => depth == 0 ? Spin() + 1 : Recurse(depth - 1) * 3;

    [DllImport("libc")]
    static extern unsafe void qsort(int* items, nint count, nint size, delegate* unmanaged<int*, int*, int> compare);

    [UnmanagedCallersOnly]
    static unsafe int Compare(int* a, int* b) => (int)Spin() * 0 + *a - *b;

    [MethodImpl(Apart)]
    static unsafe void Sort()
    {
        int* items = stackalloc int[] { 2, 1 };
        qsort(items, 2, sizeof(int), &Compare);
    }

    // The list's code is the framework's, compiled for a type of this assembly.
    [MethodImpl(Apart | MethodImplOptions.NoOptimization)]
    static void Find(List<Item> items) => items.FindIndex(0, 1, [MethodImpl(Apart)] (item) => Spin() == 1);

    // Its one long loop is replaced while it runs.
    [MethodImpl(Apart)]
    static void Repeat(double seconds, Action round)
    {
        TimeSpan end = Process.GetCurrentProcess().TotalProcessorTime + TimeSpan.FromSeconds(seconds);
        for (int i = 0; i < 200_000; i++) sink += i;
        while (Process.GetCurrentProcess().TotalProcessorTime < end)
            for (int i = 0; i < 10; i++) round();
    }

    [MethodImpl(Apart)]
    static void Routes()
    {
        sink += Outer() + Add(1) + Add("a") + Closures(1) + Größe() + Dynamic(64) + Recurse(100);
        sink += new Shelf<Item>().Sum(new Item());
        sink += TotalAsync().Result;
        Enumerate();
        Guarded();
        Loop(1);
        Sort();
        Find(new List<Item> { new Item() });
    }

    [MethodImpl(Apart)]
    static long Tiny(long x) => x + 1;

    [MethodImpl(Apart)]
    static long Small(long x) => Tiny(x) + Tiny(x + 1) + sink;

    // Nearly all of its time is in prologues, epilogues and stubs.
    [MethodImpl(Apart)]
    static void Calls()
    {
        for (int i = 0; i < 100_000; i++) sink = Small(sink) + keys[i % 2].CompareTo(keys[i % 2]);
    }

    static readonly IComparable[] keys = { 1, 2L };
    static readonly object[] kept = new object[400_000];

    [MethodImpl(Apart)]
    static void Litter()
    {
        for (int i = 0; i < 40_000; i++) kept[Random.Shared.Next(kept.Length)] = new byte[40];
    }

    [MethodImpl(Apart)]
    static void Generate()
    {
        var call = Expression.Call(typeof(Cart).GetMethod("Spin"));
        Expression.Lambda<Func<long>>(Expression.Add(call, Expression.Constant(1L))).Compile()();
    }

    [MethodImpl(Apart)]
    public static long First() => Spin() + Spin() + Spin() + Spin();

    [MethodImpl(Apart)]
    public static long Second() => Spin() + Spin() + Spin() + Spin();

    [MethodImpl(Apart)]
    static void RunPlugin(string method)
    {
        var context = new AssemblyLoadContext(null, true);
        var copy = context.LoadFromStream(new MemoryStream(File.ReadAllBytes(typeof(Cart).Assembly.Location)));
        var run = copy.GetType("Shop.Cart").GetMethod(method).CreateDelegate<Func<long>>();
        for (int i = 0; i < 10; i++) run();
        context.Unload();
        Thread.Sleep(20);
    }

    [MethodImpl(Apart)]
    static void WithFirst() { RunPlugin("First"); GC.Collect(); }

    [MethodImpl(Apart)]
    static void WithSecond() { RunPlugin("Second"); GC.Collect(); }

    [MethodImpl(Apart)]
    static void AwaitStart() => sink += Console.In.ReadLine()?.Length ?? 0;

    static void Main(string[] args)
    {
        double seconds = args.Length > 1 ? double.Parse(args[1]) : 2;
        AwaitStart();
        switch (args[0])
        {
            case "routes": Repeat(seconds, Routes); break;
            case "calls": Repeat(seconds, Calls); break;
            case "garbage": Repeat(seconds, Litter); break;
            case "generate": Repeat(seconds, Generate); break;
            case "plugins": Repeat(seconds, () => { WithFirst(); WithSecond(); }); break;
            case "waits": Waits.Start(); break;
        }
        Console.WriteLine("done");
        Console.In.ReadToEnd();
    }
}

// A thread for each way to wait.
class Waits
{
    static readonly object held = new(), signal = new();
    static readonly Task<int> never = new TaskCompletionSource<int>().Task;

    [MethodImpl(Cart.Apart)] static void ForMonitor() { lock (held) { } }
    [MethodImpl(Cart.Apart)] static void ForPulse() { lock (signal) Monitor.Wait(signal); }
    [MethodImpl(Cart.Apart)] static void ForTime() { for (;;) Thread.Sleep(300); } // @Sleep
    [MethodImpl(Cart.Apart)] static void ForTask() { Cart.sink += never.Result; }
    [MethodImpl(Cart.Apart)] static void ForPermit() { new SemaphoreSlim(0).Wait(); Cart.sink++; }
    [MethodImpl(Cart.Apart)] static void ForWork() { Cart.sink += new BlockingCollection<int>().Take(); }
    [MethodImpl(Cart.Apart)] static void ForEvent() { new AutoResetEvent(false).WaitOne(); Cart.sink++; }
    [MethodImpl(Cart.Apart)] static void ForThread() { Run(ForTime).Join(); Cart.sink++; }

    static Thread Run(ThreadStart body)
    {
        var thread = new Thread(body) { IsBackground = true };
        thread.Start();
        return thread;
    }

    public static void Start()
    {
        Monitor.Enter(held);
        foreach (var body in new ThreadStart[] { ForMonitor, ForPulse, ForTask, ForPermit, ForWork, ForEvent, ForThread })
            Run(body);
        Task.Delay(3000).Wait();
    }
}
