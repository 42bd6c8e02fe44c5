// Published without EventSourceSupport. It runs until its input ends.
System.Console.WriteLine("ready");
System.Console.In.ReadToEnd();
