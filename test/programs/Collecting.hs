{-# LANGUAGE NumericUnderscores #-}

-- | A program that spends nearly all of its time in the collector. Each counted constructor is
-- retained in one way only, and the counts hold at every instruction. Only mutable objects are
-- shared, since a parallel collection can duplicate an immutable one.
--
-- It answers the line "major" or "minor" by running such collections until its input ends, and
-- "grow" by allocating until it fails. It answers "shrink" by returning memory to the system, and
-- "exit" by ending its main OS thread.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Foreign.Ptr
import Foreign.StablePtr
import GHC.IOArray
import System.IO
import System.Mem

foreign import ccall safe "pthread_exit" exitThread :: Ptr () -> IO ()

data Value
  = Kept !Int
  | Shared !Int
  | OnStack !Int
  | InWeak !Int
  | InPap !Int
  | Selected !Int

data Nest = Nest Nest Value

keptCount, smallCount :: Int
keptCount = 20_000
smallCount = 300

-- | Inlining this would make the first value a static closure.
make :: (Int -> Value) -> Int -> IO [Value]
make constructor count = mapM (evaluate . constructor) [1 .. count]
{-# NOINLINE make #-}

retainUntil :: MVar () -> IORef Value -> IO ()
retainUntil gate reference = readMVar gate >> readIORef reference >>= void . evaluate
{-# NOINLINE retainUntil #-}

-- | Blocks under enough frames that copying its stack takes a while.
blockDeeply :: Int -> MVar () -> IORef Value -> IO ()
blockDeeply 0 gate reference = retainUntil gate reference
blockDeeply depth gate reference = blockDeeply (depth - 1) gate reference >> retainUntil gate reference
{-# NOINLINE blockDeeply #-}

-- | Returns "ThreadId N" for the first thread. The others have the following numbers.
startThreads :: MVar () -> [Value] -> IO String
startThreads gate values = do
  threads <- mapM (forkIO . blockDeeply 20 gate <=< newIORef) values
  evaluate (force (concatMap show (take 1 threads)))
  where
    force text = length text `seq` text

-- | Returns the key. Nothing refers to the weak pointer itself.
makeWeakKey :: Value -> IO (MVar ())
makeWeakKey value = do
  key <- newEmptyMVar
  reference <- newIORef value
  key <$ mkWeakMVar key (retainUntil key reference)

-- | Applies a function that the compiler cannot see to too few arguments.
applyPartially :: (Value -> Int -> Int) -> Value -> IO (Int -> Int)
applyPartially function value = evaluate (function value)
{-# NOINLINE applyPartially #-}

-- | A function that is in the heap, so that the collector moves it.
makeFunction :: Int -> IO (Value -> Int -> Int)
makeFunction offset = evaluate (\value n -> value `seq` n + offset)
{-# NOINLINE makeFunction #-}

delay :: a -> a
delay value = value
{-# NOINLINE delay #-}

-- | Returns a selector thunk.
selectInner :: Nest -> IO Nest
selectInner nest = pure (case nest of Nest inner _ -> inner)
{-# NOINLINE selectInner #-}

-- | Nested selector thunks, which the collector locks together. It cannot eliminate them, since the
-- innermost selectee is never evaluated.
makeSelectors :: Value -> IO Nest
makeSelectors value = foldM (\nest _ -> selectInner nest) (delay cycled) [1 .. 12 :: Int]
  where
    cycled = Nest cycled value

-- | Moves the Kepts to new cells, so that a minor collection has something to copy.
renew :: IORef [IORef Value] -> IO ()
renew reference = readIORef reference >>= evaluate . reverse >>= writeIORef reference

-- | Leaves a thread that only the collector can wake, and a finalizer for it to start.
abandonThread :: IO ()
abandonThread = do
  gate <- newEmptyMVar
  _ <- mkWeakMVar gate (pure ())
  _ <- forkIO (takeMVar gate `catch` \BlockedIndefinitelyOnMVar -> pure ())
  yield

-- | Frees arrays between others that stay alive.
shrink :: IO ()
shrink = do
  let newArray size = newIOArray (1, size :: Int) ()
  arrays <- replicateM 4 ((,) <$> newArray 200_000 <*> newArray 2_000_000)
  _ <- newStablePtr =<< mapM (evaluate . fst) arrays
  replicateM_ 10 performMajorGC

serve :: IORef [IORef Value] -> String -> IO ()
serve kept request = case request of
  "major" -> start (abandonThread >> performMajorGC)
  "minor" -> start (renew kept >> abandonThread >> performMinorGC)
  "grow" -> newIORef [] >>= \list -> start (modifyIORef' list . (:) =<< newIORef ())
  "exit" -> forkIO (putStrLn "exiting" >> serveAll kept) >> exitThread nullPtr
  _ -> shrink >> putStrLn "done"
  where
    start action = putStrLn "started" >> void (forkIO (forever action))

serveAll :: IORef [IORef Value] -> IO ()
serveAll kept = isEOF >>= flip unless (getLine >>= serve kept >> serveAll kept)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  kept <- newIORef =<< mapM newIORef =<< make Kept keptCount
  shared <- mapM newIORef =<< make Shared smallCount
  reversed <- evaluate (reverse shared)
  gate <- newEmptyMVar
  firstThread <- startThreads gate =<< make OnStack smallCount
  keys <- mapM makeWeakKey =<< make InWeak smallCount
  functions <- mapM makeFunction [1 .. smallCount]
  paps <- zipWithM applyPartially functions =<< make InPap smallCount
  selectors <- mapM makeSelectors =<< make Selected smallCount
  _ <- newStablePtr (kept, shared, reversed, gate, keys, functions, paps, selectors)
  replicateM_ 3 (performMajorGC >> yield)
  putStrLn firstThread
  putStrLn ("Kept " ++ show keptCount)
  forM_ ["Shared", "OnStack", "InWeak", "InPap", "Selected"] $ \name ->
    putStrLn (name ++ " " ++ show smallCount)
  putStrLn "ready"
  serveAll kept
