{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE CPP #-}
{-# LANGUAGE MagicHash #-}
{-# LANGUAGE UnboxedTuples #-}
{-# OPTIONS_GHC -fno-full-laziness -fno-cse #-}

-- | Holds data in every way that the runtime knows, collects, and prints its own live bytes.
-- Each constructor of 'Held' is reachable through one kind of holder alone. Run it with +RTS -T.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.Array (listArray)
import qualified Data.ByteString as Bytes
import Data.IORef
import qualified Data.Map as Map
import Foreign (finalizerFree, mallocBytes, newForeignPtr, newStablePtr)
import GHC.Compact (compact)
import GHC.Conc
import GHC.Exts
import GHC.IO (IO (..), unsafePerformIO)
import GHC.IORef (IORef (..))
import GHC.STRef (STRef (..))
import GHC.Stats
import GHC.Weak (Weak (..))
import System.IO
import System.Mem
import System.Mem.StableName (makeStableName)

data Held
  = OnStack !Int
  | InTVar !Int
  | InTransaction !Int
  | InWeak !Int
  | InWeakChain !Int
  | InDeadWeak !Int
  | InFinalizer !Int
  | InCaf !Int
  | InDeadCaf !Int
  | InArray !Int
  | InSmallArray !Int
  | InPartialApplication !Int
  | InSuspension !Int
  | UnderBlackHole !Int
  | InException !Int
  | InSpark !Int
  | InContinuation !Int
  deriving (Show)

newtype Thrown = Thrown [Held] deriving (Show)

instance Exception Thrown

-- | How many there are of each.
each :: Int
each = 5000

made :: (Int -> Held) -> [Held]
made constructor = go each []
  where
    go 0 values = values
    go n values = let !value = constructor n in go (n - 1) (value : values)
{-# NOINLINE made #-}

make :: (Int -> Held) -> IO [Held]
make = evaluate . made

keep :: a -> IO ()
keep = void . newStablePtr
{-# NOINLINE keep #-}

-- | Blocks for good, in a way that the runtime does not take for a deadlock.
blockForever :: IO ()
blockForever = do
  never <- newEmptyMVar
  keep never
  takeMVar never

-- | Starts a thread, and waits until it blocks.
blocked :: IO () -> IO ThreadId
blocked action = do
  thread <- forkIO action
  labelThread thread "holder"
  let wait = do
        status <- threadStatus thread
        when (status == ThreadRunning) (yield >> wait)
  thread <$ wait

deepStack :: [Held] -> IO ()
deepStack [] = blockForever
deepStack (value : rest) = deepStack rest >> keep value
{-# NOINLINE deepStack #-}

threads :: IO ()
threads = do
  _ <- blocked (make OnStack >>= deepStack)
  _ <- blocked (threadDelay 3000000000)
  masked <- blocked (uninterruptibleMask_ blockForever)
  void . blocked $ make InException >>= throwTo masked . Thrown

transactions :: IO ()
transactions = do
  variables <- make InTVar >>= mapM newTVarIO
  keep variables
  pending <- make InTransaction
  void . blocked . atomically $ do
    forM_ (take 100 variables) (readTVar >=> evaluated)
    written <- newTVar []
    writeTVar written pending
    retry
  where
    evaluated value = value `seq` pure value

-- | A thunk that blocks when it is entered, with some values still to use.
stuck :: (Int -> Held) -> IO (IORef ())
stuck constructor = do
  values <- make constructor
  newIORef (unsafePerformIO (blockForever >> keep values))
{-# NOINLINE stuck #-}

thunks :: IO ()
thunks = do
  entered <- stuck UnderBlackHole
  replicateM_ 2 (blocked (readIORef entered >>= evaluate))
  suspended <- stuck InSuspension
  blocked (readIORef suspended >>= evaluate) >>= killThread
  keep suspended
  let sparked = made InSpark
  sparked `par` keep sparked
  void (evaluate sparked)

weakPointers :: IO ()
weakPointers = do
  [key, nextKey, deadKey] <- replicateM 3 (newIORef ())
  keep key
  finalized <- make InFinalizer
  _ <- mkWeakIORef key (keep finalized)
  values <- make InWeak
  chained <- make InWeakChain
  dead <- make InDeadWeak
  sequence_ [weakOn nextKey chained, weakOn deadKey dead, weakOn key (values, nextKey)]
  keep =<< replicateM 1000 (mallocBytes 8 >>= newForeignPtr finalizerFree)
  keep =<< mapM makeStableName values

-- | Keeps a weak pointer whose key is the variable itself, since its box may be optimised away.
weakOn :: IORef () -> a -> IO ()
weakOn (IORef (STRef key)) value =
  keep =<< IO (\s -> case mkWeakNoFinalizer# key value s of (# t, weak #) -> (# t, Weak weak #))

liveCaf, deadCaf :: [Held]
liveCaf = made InCaf
deadCaf = made InDeadCaf
{-# NOINLINE liveCaf #-}
{-# NOINLINE deadCaf #-}

data SmallArray a = SmallArray (SmallMutableArray# RealWorld a)

mixed :: Int# -> [Held] -> Double# -> Int -> String
mixed i values d extra = show (I# i, values, D# d, extra)
{-# NOINLINE mixed #-}

containers :: IO ()
containers = do
  keep =<< evaluate . listArray (1, each) =<< make InArray
  small <- make InSmallArray
  keep =<< IO (\s -> case newSmallArray# 3# small s of (# t, a #) -> (# t, SmallArray a #))
  arguments <- make InPartialApplication
  keep =<< evaluate (lazy mixed 1# arguments 2.0##)
  keep =<< mapM (evaluate . (`Bytes.replicate` 7)) (3000000 : 5000 : [1 .. 1500])
  keep =<< compact (Map.fromList [(n, show n) | n <- [1 .. each]])
  keep =<< evaluate (Map.fromList [(n, 3 ^ n :: Integer) | n <- [1 .. 20 * each]])

continuations :: IO ()
#if __GLASGOW_HASKELL__ >= 906
continuations = do
  values <- make InContinuation
  IO $ \s -> case newPromptTag# s of
    (# t, tag #) ->
      let IO body = IO (control0# tag (\rest -> case keep rest of IO run -> run)) >> keep values
       in prompt# tag body t
#else
continuations = make InContinuation >>= keep
#endif

-- | Leaves junk where block descriptors will be, once the megablocks of a large object are reused.
leaveStaleData :: IO ()
leaveStaleData = evaluate (Bytes.replicate 8000000 0x57) >> performMajorGC

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  leaveStaleData
  mapM_ evaluate [liveCaf, deadCaf]
  sequence_ [threads, transactions, thunks, weakPointers, containers, continuations]
  putStrLn ("each " ++ show each)
  _ <- hWaitForInput stdin 1 -- Sets up what waiting needs, before it is counted.
  replicateM_ 3 (performMajorGC >> yield)
  performMajorGC
  stats <- getRTSStats
  putStrLn ("live " ++ show (gcdetails_live_bytes (gc stats)))
  putStrLn "ready"
  _ <- isEOF
  keep liveCaf
  exit 0

-- | The debug runtime fails an assertion if it is shut down while a thread waits in throwTo.
foreign import ccall unsafe "_exit" exit :: Int -> IO ()
